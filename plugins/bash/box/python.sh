#!/bin/sh
# This is `python` on a system that has only `python3`.
exec python3 "$@"
