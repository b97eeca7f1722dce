#!/usr/bin/env bash
# Verifies the submissions that were added or changed since a commit.
# usage: check_submissions.sh BASE [options of `alfbench verify`]
set -euo pipefail
cd "$(dirname "$0")/.."

base=$(git merge-base "$1" HEAD)
folders=()
for folder in reports/leaderboard/*/; do
    git --literal-pathspecs diff --quiet "$base" HEAD -- "$folder" || folders+=("$folder")
done
if ((${#folders[@]})); then
    alfbench verify "${@:2}" "${folders[@]}"
else
    echo "No submission has changed."
fi
