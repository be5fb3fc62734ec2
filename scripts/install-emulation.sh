#!/usr/bin/env bash
# Installs into .peers/ what builds every addon and runs it: zig, and Debian's Node for Arm. Needs mmdebstrap and root.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -m venv .peers/checks
.peers/checks/bin/pip install --quiet ziglang==0.15.2
ln -sf "$(.peers/checks/bin/python -c 'import ziglang; print(ziglang.__path__[0])')/zig" .peers/checks/bin/zig

if [ ! -e .peers/arm64/lib ]; then
  rm -rf .peers/arm64
  mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu --include=nodejs trixie .peers/arm64
  ln -s usr/lib .peers/arm64/lib
fi
