#!/bin/sh
# Precompiles one header with the given compiler and options. gcc takes NAME.gch for NAME in any folder that it searches.
set -eu
header=$1
shift

mkdir -p "../seed/$(dirname "$header")"
: >../seed/ready
# clang has to be told of a precompiled header, and then fails where gcc would pass over it.
if "$1" -dM -E -x c++ /dev/null | grep -q __clang__; then exit; fi
echo "#include <$header>" >header.h
exec "$@" -x c++-header -o "../seed/$header.gch" header.h
