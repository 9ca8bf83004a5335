#!/usr/bin/env bash
# Usage: ci/run.sh [--full]
# All that CI does. A skip is a failure, unless it is for something that a machine may lack.
set -euo pipefail
cd "$(dirname "$0")/.."

# Nothing is built twice here, and one unit a crate is the least work for the compiler.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_CODEGEN_UNITS=1

# The first build takes the cores that apt-get leaves idle.
cargo build --quiet --locked --package xtask &
bash ci/install.sh
wait $!

may_skip=()
[[ -d ../shared/reference ]] || may_skip+=(kit kit-cuda kit-vulkan)
[[ -f ../shared/cases/files.py ]] || may_skip+=(kit-files)
[[ -f ../shared/tools/run-avx512 ]] || may_skip+=(avx512)
if [[ $(git rev-parse --is-shallow-repository 2>/dev/null) != false ]]; then
    may_skip+=(released-api released-examples)
fi
if [[ -z $(command -v micromamba mamba conda) ]]; then
    may_skip+=(licences unused oldest-rust neon shaders vulkan-new)
fi
cargo xtask test-all "$@" --require --may-skip "${may_skip[@]}"
