#!/usr/bin/env bash
# Builds learn2learn into a folder of its own, and runs pytest on the checks that need it.
#
#   ci/learn2learn.sh                                   # agreement in float64, and its checkpoints
#   ci/learn2learn.sh tests/benchmarks -k learn2learn   # speed beside it
set -euo pipefail
cd "$(dirname "$0")/.."
peers=${PEERS:-build/peers}

if [[ ! -d $peers/learn2learn ]]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    pip install --quiet --upgrade --target "$scratch/tools" cython setuptools wheel
    export PYTHONPATH=$scratch/tools
    pip download --quiet --no-deps --no-build-isolation --dest "$scratch" learn2learn==0.2.0
    tar -xf "$scratch"/learn2learn-*.tar.gz -C "$scratch" --strip-components 1
    # The C files that it ships do not compile on Python 3.11 or later.
    python -m cython -3 "$scratch"/learn2learn/data/*.pyx
    # Its dependencies pin NumPy below 2. These are the ones that importing it needs.
    CFLAGS=-O0 pip install --quiet --no-deps --no-build-isolation --target "$scratch/built" \
        "$scratch" gym==0.26.2 gym-notices cloudpickle qpth==0.0.18
    pip install --quiet --upgrade --target "$scratch/built" requests tqdm
    rm -rf "$scratch/built/tests"
    mkdir -p "$(dirname "$peers")"
    mv "$scratch/built" "$peers"
fi

PYTHONPATH=$peers pytest "${@:-tests/beside_learn2learn}"
