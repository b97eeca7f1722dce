"""The process in which `verify --rerun` runs a submission. It writes to `ALFBENCH_HOME`."""

import resource
import sys
from pathlib import Path

from alfbench.errors import InputError, SelectorError
from alfbench.files import home
from alfbench.submissions.benchmark import Benchmark
from alfbench.submissions.contract import CHECKS, Breach, load_selector
from alfbench.submissions.folder import read_submission, write_picks
from alfbench.submissions.submit import standing_alone


def main(folder: str, suite: str, seed: str, gigabytes: str) -> None:
    # Not the address space: PyTorch maps gigabytes of libraries that it never touches.
    limit = int(float(gigabytes) * 2**30)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    submission = read_submission(Path(folder))
    record = submission.record
    with standing_alone(record.selector, submission.source) as selector:
        method = load_selector(selector, **record.options)
        for check in CHECKS:
            check(method)
        for name, episodes in (("public.npz", None), ("fresh.npz", int(seed))):
            benchmark = Benchmark(suite, episodes, progress=True)
            [played] = benchmark.play([{selector: record.options}])
            write_picks(home() / name, played.picks)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (InputError, SelectorError, Breach, MemoryError) as error:
        (home() / "failure.txt").write_text(str(error) or "out of memory", "utf-8")
        sys.exit(1)
