#!/usr/bin/env bash
# Checks a GPU against the CPU, then times it. alfbench and pytest-benchmark must be installed.
set -euo pipefail
cd "$(dirname "$0")/.."

# The tests would be skipped, and so pass.
python3 -c 'import sys, torch; torch.cuda.is_available() or sys.exit("PyTorch finds no GPU")'
python3 -m pytest tests/gpu -q --tb=short --benchmark-quiet "$@"
