"""Prints all that a program can learn of how it is confined, apart from what differs between any two boxes."""

import os
import platform
import socket
import sys
from pathlib import Path

print("descriptors", sorted(os.listdir("/proc/self/fd")))
import ctypes  # noqa: E402 - It may open a file of its own.

for line in Path("/proc/self/status").read_text().splitlines():
    if line.startswith(("Umask", "Uid", "Gid", "Groups", "Threads", "SigBlk", "SigIgn", "Cap", "NoNewPrivs", "Seccomp:")):
        print(line)
print([line for line in Path("/proc/self/limits").read_text().splitlines() if "processes" not in line])
print(Path("/proc/self/oom_score_adj").read_text(), len(os.sched_getaffinity(0)), os.cpu_count(), os.getcwd())
print(os.getppid(), os.getpgrp() == os.getpid(), os.getsid(0), sum(name.isdigit() for name in os.listdir("/proc")))
print(socket.gethostname(), socket.if_nameindex(), sorted(os.environ.items()), sys.path, sys.argv)
print([Path("/proc", name).read_text() for name in ("cmdline", "keys") if Path("/proc", name).exists()])

for folder in "/", "/usr/bin", "/etc", "/dev", "/sandbox", "/sandbox/home", "/tmp", "/var/tmp", "/dev/shm", "/dev/pts":
    disk = os.statvfs(folder)
    size = (disk.f_blocks, disk.f_files) if os.stat(folder).st_dev == os.stat(".").st_dev else None
    print(folder, disk.f_flag, size, sorted(os.listdir(folder))[:20])

for path in "/proc/self/comm", "/proc/1/mem", "/dev/null", "/dev/ptmx":
    try:
        os.close(os.open(path, os.O_RDWR | os.O_NOCTTY))
        print(path, "opens")
    except OSError as error:
        print(path, error.errno)

# Each has arguments that the kernel would reject with another error than the filter's.
numbers = {
    "x86_64": {"mount": 165, "capset": 126, "seccomp": 317, "setns": 308, "unshare": 272},
    "aarch64": {"mount": 40, "capset": 91, "seccomp": 277, "setns": 268, "unshare": 97},
}[platform.machine()] | {"landlock_create_ruleset": 444, "landlock_add_rule": 445, "landlock_restrict_self": 446}
libc = ctypes.CDLL(None, use_errno=True)
for name, number in numbers.items():
    print(name, libc.syscall(number, *[ctypes.c_long(-1)] * 5), ctypes.get_errno())

# These are the flags with which a parent makes a box.
clone = {"x86_64": 56, "aarch64": 220}[platform.machine()]
if (child := libc.syscall(clone, *map(ctypes.c_long, (0x7C028011, 0, 0, 0, 0)))) == 0:
    os._exit(0)
print("clone", child, ctypes.get_errno())
