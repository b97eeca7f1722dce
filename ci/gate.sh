#!/usr/bin/env bash
# Runs ci/gate.yaml, and fails if a cell is worse than in ci/gate-reference.json.
# After a change that is meant to move the figures: ci/gate.sh --update
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf results/gate # so that an earlier run cannot pass for this one
mkdir -p results/gate
alfbench run ci/gate.yaml --out results/gate --fresh >/dev/null || true # the gate says what failed
alfbench gate results/gate --against ci/gate-reference.json "$@"
