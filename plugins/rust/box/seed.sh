#!/bin/sh
# Asks a toolchain, once, where its real compiler is and which edition that knows.
set -eu
rustc=$1

if ! command -v cc >/dev/null; then
  echo "rustc links with cc, which is not in the box: install gcc or clang" >&2
  exit 1
fi
# In an image, the program on the PATH may still be rustup's shim.
sysroot=$("$rustc" --print sysroot)
if [ -x "$sysroot/bin/rustc" ]; then rustc=$sysroot/bin/rustc; fi
edition=2024
"$rustc" --edition $edition --emit metadata --crate-type lib --out-dir "$HOME" - </dev/null 2>/dev/null || edition=2021

mkdir -p ../seed
echo "$edition $rustc" >../seed/toolchain
