#!/usr/bin/env bash
# Replaces the installed alfbench by its wheel, and runs the bundled suite outside the checkout.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pip wheel --quiet --no-deps --wheel-dir "$scratch" "$(dirname "$0")/.."
pip install --quiet --no-deps --force-reinstall "$scratch"/*.whl
cd "$scratch"
ALFBENCH_HOME="$scratch/home" alfbench run mini --episodes 20
