#!/usr/bin/env bash
# Usage: testing/emulated-cuda/build.sh WHEELS OUT
# Builds the stand-in libraries in OUT, unless they are up to date. WHEELS holds NVIDIA's wheels for
# CUDA 13, as `pip install --target` leaves them.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
nvidia=$(realpath "${1:?name the folder of the wheels}")/nvidia
out=$(realpath -m "${2:?name the folder to build in}")

mkdir -p "$out/kernels"
cd "$out"

# Kernels that were compiled for another runtime.
runtime=$(cat "$here"/kernels/* "$here/libraries/modules.cpp" | sha256sum)
[[ -f runtime && $(<runtime) == "$runtime" ]] || rm -f kernels/*.so
echo "$runtime" >runtime

stamp=$(cat - "$here"/{build.sh,libraries/*,kernels/launch.h} <<<"$here $nvidia" | sha256sum)
[[ -f stamp && $(<stamp) == "$stamp" ]] && exit
rm -f stamp

# library SOURCE FILE SONAME [OPTION...]
library() {
    g++ -std=c++17 -O1 -march=x86-64-v3 -shared -fPIC -Wall -Wno-deprecated-declarations \
        -isystem "$nvidia/cu13/include" -isystem "$nvidia/cudnn/include" \
        "$here/libraries/$1" -o "$2" -Wl,-soname,"$3",--no-as-needed "${@:4}"
}

# Under this name, cudarc's first guess, it gets our driver even where there is a real one.
library driver.cpp libcuda.so.1 libcuda.so "$here"/libraries/{absent,modules}.cpp -ldl \
    -DRUNTIME="\"$here/kernels\"" -DCOMPILED="\"$out/kernels\""
ln -sf libcuda.so.1 libcuda.so
library nvrtc.cpp libnvrtc.so.13 libemulated_nvrtc.so -Wl,-rpath,"$out" libcuda.so

# These two link to NVIDIA's, so every function that they do not define is the real one.
search=(-Wl,-rpath,"$nvidia/cudnn/lib:$nvidia/cu13/lib:$out" libcuda.so -O2)
library cudnn.cpp libcudnn.so.9 libemulated_cudnn.so \
    "$here"/libraries/{backend,convolution,engines}.cpp \
    "${search[@]}" "$nvidia/cudnn/lib/libcudnn.so.9" -ldl
ln -sf "$nvidia"/cudnn/lib/libcudnn_*.so.9 .
library cublaslt.cpp libcublasLt.so.13 libemulated_cublaslt.so "${search[@]}" \
    "$nvidia/cu13/lib/libcublasLt.so.13"
echo "$stamp" >stamp
