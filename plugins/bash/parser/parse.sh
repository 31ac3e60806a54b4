#!/usr/bin/env bash
# Has Bash read a script from stdin without running it. The plugin protocol's Parser says what the exit codes mean.

# A script may turn extglob on for its later lines.
complaint=$("$BASH" -n -O extglob 2>&1 >/dev/null) && exit 0
while IFS= read -r line; do
  if [[ $line =~ line\ ([0-9]+):\ (.+) && $line != *'warning: '* ]]; then
    echo "${BASH_REMATCH[1]}:1: ${BASH_REMATCH[2]}"
    exit 65
  fi
done <<<"$complaint"
exit 1
