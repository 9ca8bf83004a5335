#!/usr/bin/env bash
# Installs the system's packages that the checks use, as root. `cargo xtask test-all` sets up the rest.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --version || rustup component add rustfmt
cargo clippy --version || rustup component add clippy

packages=(qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
packages+=(libvulkan1 mesa-vulkan-drivers)
# For the emulated CUDA device, and for bindgen.
packages+=(g++ libclang-dev)
python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
# For the studio's tests.
command -v chromium >/dev/null || packages+=(chromium)
command -v npm >/dev/null || packages+=(npm)
if [[ -f ../shared/tools/run-avx512 ]]; then
    packages+=(bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio)
fi
if ! command -v apt-get >/dev/null; then
    echo "SKIPPED installing ${packages[*]}: there is no apt-get"
elif ! dpkg --status "${packages[@]}" &>/dev/null; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "${packages[@]}" >/dev/null
fi
