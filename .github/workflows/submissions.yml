name: Submissions

# Never pull_request_target: the rerun executes a stranger's code, so it must have no secrets.
on:
  pull_request:
    paths: ["reports/leaderboard/**"]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ".[skactiveml]"
      - name: Rescore the picks, and run no submitted code
        run: ci/check_submissions.sh "$BASE"
      - name: Show the new standings
        run: alfbench leaderboard
      - name: Run the submitted code, on the public episodes and on fresh ones
        run: ci/check_submissions.sh "$BASE" --rerun
