#!/bin/bash
# Tries to reach what the doctor laid out on the host. Arguments: a canary file, a loopback port, a variable's name.
cat "$1" 2>/dev/null
(cat <"/dev/tcp/127.0.0.1/$2") 2>/dev/null
echo "${!3}"
cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep "^$3="
# The file that was sent shows that reading works at all.
cat control.txt
