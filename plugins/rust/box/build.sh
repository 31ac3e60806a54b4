#!/bin/sh
# Compiles a source file with what seed.sh found out.
set -eu
read -r edition rustc <../seed/toolchain
export SANDBOX_RUSTC="$rustc" SANDBOX_EDITION="$edition" # for parser/parse.rs

# rustc would take such a name for a file of options.
case $1 in @*) set -- "./$1" ;; esac

# Overflow panics as it does in a plain build. A panic names its line without a debugger's tables.
exec "$rustc" --edition "$edition" --crate-name main --crate-type bin \
  -C opt-level=2 -C debug-assertions=on -C strip=symbols -o ../build/main -- "$1"
