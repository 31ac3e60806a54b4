#!/bin/sh
# Usage: java.sh seed|build|run JAVAC MEMORY [ARGUMENT...]
set -eu
step=$1 javac=$2 memory=$(($3 / 1048576))
shift 3
box=${0%/support/*}

# The JVM can't see the box's limit, and would size its heap by the machine. It needs some memory beside the heap.
heap=$((memory - memory / 16 - 40))
if [ $heap -lt 8 ]; then heap=8; fi
# A small young generation leaves most of the heap to a single large array.
jvm="-XX:+UseSerialGC -XX:-UsePerfData -Xmx${heap}m -XX:MaxNewSize=$((heap / 8 + 1))m -Xlog:disable"

if [ "$step" = run ]; then
  # The launcher gives -Xss to the main thread, for deep recursion. Other threads get the usual stack.
  stack=$((memory < 512 ? memory / 8 + 1 : 64))
  # shellcheck disable=SC2086 # jvm is a list of options.
  exec "${javac%c}" $jvm -Xss${stack}m -XX:ThreadStackSize=1024 -Djava.io.tmpdir="${TMPDIR:-/tmp}" -Duser.home="$HOME" -cp "$box/build" "$@"
fi

if [ "$step" = seed ]; then
  # An archive of the compiler's loaded classes shortens each later start.
  mkdir -p "$box/seed"
  : >"$box/seed/ready"
  echo 'import java.util.*; class A { Object a(List<String> l) { return l.stream().map(s -> s + 1); } }' >A.java
  if "$javac" -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-Xlog:disable -J-XX:ArchiveClassesAtExit="$box/seed/javac.jsa" A.java; then exit; fi
  # Not every JDK can make one.
  exec "$javac" A.java
fi

for option in $jvm -XX:TieredStopAtLevel=1 -Xss16m -XX:SharedArchiveFile=../../seed/javac.jsa; do set -- "-J$option" "$@"; done
cd "$box/support/java"
exec "$javac" -encoding UTF-8 -proc:none -d "$box/build" "$@"
