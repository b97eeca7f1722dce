#!/usr/bin/env bash
# Replaces the installed alfbench by its wheel and, outside the checkout, uses what the wheel must
# carry: the suites, banks, templates and the recommended selector's weights.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pip wheel --quiet --no-deps --wheel-dir "$scratch" "$(dirname "$0")/.."
pip install --quiet --no-deps --force-reinstall "$scratch"/*.whl
cd "$scratch"
export ALFBENCH_HOME="$scratch/home"
alfbench run mini --episodes 20

# tests/manual has a stand-in for the pretrained backbone. This downloads the real one.
mkdir photos
python -c 'from PIL import Image
for n in range(8): Image.effect_noise((64, 64), 10 + 10 * n).save(f"photos/{n}.png")'
alfbench select photos --budget 3
