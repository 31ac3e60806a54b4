#!/bin/sh
# Fills a build cache with the parts of Go's library that most tests use. The arguments are the go command and the seed's folder.
set -eu
export GOCACHE="$2/go-build" GOTOOLCHAIN=local GOPROXY=off GOGC=400

# A test also has the library vetted, which costs as much as compiling it.
printf 'module seed\ngo 1.16\n' >go.mod
{
	echo 'package seed'
	for name in bufio context crypto/rand crypto/sha256 database/sql embed encoding/csv encoding/json encoding/xml flag \
		html/template log math/big net/http net/http/httptest os/exec os/signal os/user regexp runtime/debug testing text/tabwriter; do
		echo "import _ \"$name\""
	done
} >seed_test.go
"$1" test .
rm -f "$GOCACHE/trim.txt"

# Go must be able to write to its cache, so each box makes one of links to the seed. The time in trim.txt keeps Go from
# deleting them as old.
cat >"$2/start.sh" <<'END'
cache=${GOCACHE:-$HOME/.cache/go-build}
if [ ! -e "$cache" ]; then
	mkdir -p "$cache" && cp -rs "${0%/*}/go-build/." "$cache" && date +%s >"$cache/trim.txt"
fi
END
