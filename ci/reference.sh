#!/usr/bin/env bash
# Usage: ci/reference.sh BINARY [DEVICE...]
# Compares BINARY with diffusers on the cases of ci/reference-cases.txt. The reference kit, which
# holds the expected pictures, lies beside the checkout.
set -euo pipefail

binary=$(realpath "${1:?name the inkwash binary}")
devices=("${@:2}")
((${#devices[@]})) || devices=(cpu cuda vulkan)
cd "$(dirname "$0")/.."
tools=${XDG_CACHE_HOME:-$HOME/.cache}/inkwash-ci

# needs FOLDER: ends the (sub)shell with a skip if it is not there.
needs() {
    [[ -d $1 ]] && return
    echo "SKIPPED the reference cases${device:+ on $device}: there is no $1"
    exit 0
}

prepare_cpu() { :; }

prepare_cuda() {
    needs "$tools/nvidia-13"
    local emulated=${CARGO_TARGET_DIR:-target}/emulated-cuda
    bash testing/emulated-cuda/build.sh "$tools/nvidia-13" "$emulated"
    export INKWASH_CUDA_PATH=$emulated INKWASH_CUDA_CACHE=$emulated/cache
    # `auto` falls back to another device, so the self-test needs a check of its own.
    "$binary" devices | grep '^cuda:0 *cuda (Emulated sm_90, f16)$'
}

prepare_vulkan() {
    needs "$tools/vulkan"
    export VK_ICD_FILENAMES=$tools/vulkan/share/vulkan/icd.d/lvp_icd.x86_64.json
    export VK_LAYER_PATH=$tools/vulkan/share/vulkan/explicit_layer.d
    export LD_LIBRARY_PATH=$tools/vulkan/lib INKWASH_VULKAN_VALIDATE=1
}

run_cases() {
    local failed=() precision pattern
    # One run a pattern, because check.py notices one that matches nothing only when it is alone.
    while read -r -u 3 _ precision pattern; do
        "$tools/python/bin/python" -B ../shared/reference/check.py "$binary" "$pattern" \
            --device "$device" --precision "$precision" || failed+=("$pattern ($precision)")
    done 3< <(grep "^$device " ci/reference-cases.txt)
    ((${#failed[@]} == 0)) || { echo "FAILED on $device: ${failed[*]}" >&2 && false; }
}

needs ../shared/reference
[[ -d $tools/python ]] || { echo "run ci/install.sh first" >&2 && exit 1; }
for device in "${devices[@]}"; do
    ("prepare_$device"; run_cases)
done
