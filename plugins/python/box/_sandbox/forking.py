"""Forks the interpreter into new boxes, as the plugin protocol describes.

The host says which system calls confine a fork, and checks the result. Every page that a fork writes to is copied, so
the parent prepares all that it can.
"""

import os
import sys

from . import BOX, BUILTINS, send

__builtins__ = BUILTINS

known, path = set(sys.modules), sys.path
# A package that has the name of one of these must not run in the parent.
sys.path = [folder for folder in path if folder != BOX + "/packages"]

import _socket  # noqa: E402
import resource  # noqa: E402

if sys.version_info >= (3, 13):
    from importlib.util import find_spec, module_from_spec

    # A newer _ctypes sets libffi up as it starts, and libffi then keeps its own file open, which a parent may not.
    # If it can open no file at that moment, it uses private memory for callbacks.
    if (spec := find_spec("_ctypes")) and spec.loader:
        module, limits = module_from_spec(spec), resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        spec.loader.exec_module(module)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        sys.modules["_ctypes"] = module

import ctypes  # noqa: E402

sys.path = path
# Code imports these afresh, and so gets its own module if it has one of the same name.
for name in set(sys.modules) - known:
    del sys.modules[name]

ORDERS = 4
SIGKILL = 9
WAIT_FOR_ALL = 0x40000000  # __WALL
POPULATE_READ, POPULATE_WRITE = 22, 23
MAX_COPIED = 8 << 20

# Unlike CDLL, this keeps the interpreter's lock, so a clone has it too.
libc = ctypes.PyDLL(None, use_errno=True)
syscall = libc.syscall
syscall.restype = ctypes.c_long
# Unlike os._exit, this runs the exit handlers of C libraries and flushes their streams.
exit_process = libc.exit
madvise = libc.madvise


class Calls:
    """A list of system calls, ready to be made."""

    def __init__(self, text: str) -> None:
        self.buffers: list[object] = []
        self.numbers: dict[int, object] = {}
        self.lines = text.splitlines()
        self.calls = [self.parse(line) for line in self.lines]

    def parse(self, line: str) -> tuple[object, ...]:
        words = line.partition(" #")[0].removeprefix("?").split()
        values = [self.value(word) for word in words + ["0"] * (7 - len(words))]
        return tuple(self.numbers.setdefault(value, ctypes.c_long(value)) for value in values)

    def value(self, word: str) -> int:
        if not word.startswith("x"):
            return int(word)
        start, _, pointed_to = word[1:].partition("&")
        data = bytes.fromhex(start)
        if pointed_to:
            data += bytes(ctypes.c_long(self.value("x" + pointed_to)))
        buffer = ctypes.create_string_buffer(data)
        self.buffers.append(buffer)
        return ctypes.addressof(buffer)

    def make(self) -> None:
        for index, call in enumerate(self.calls):
            if syscall(*call) < 0 and not self.lines[index].startswith("?"):
                complain(2, self.lines[index])
                os._exit(1)


def complain(descriptor: int, line: str) -> None:
    os.write(descriptor, f"a fork could not {line.partition(' #')[2]}: {os.strerror(ctypes.get_errno())}".encode())


class Server:
    def __init__(self) -> None:
        """Waits until the first fork is wanted."""
        self.cycle = self  # Once frozen, it is never freed, which would only copy its pages.
        self.orders = _socket.socket(fileno=ORDERS)
        text = self.orders.recv(1 << 17).decode()
        if not text:
            os._exit(0)
        self.clone, self.first, self.interpreter = (Calls(part) for part in text.split("\n\n"))
        self.faults = likely_faults()

    def fork(self) -> None:
        """Returns only in a fork, which is then confined and ready for code."""
        while True:
            order, attached, _, _ = self.orders.recvmsg(16, 256)
            if not attached:
                os._exit(0)
            descriptors = memoryview(attached[0][2]).cast("i")
            pid = syscall(*self.clone.calls[0])
            if pid == 0:
                break
            if pid < 0:
                complain(descriptors[2], self.clone.lines[0])
            for descriptor in descriptors:
                os.close(descriptor)
        self.orders.detach()
        self.first.make()
        if pid := os.fork():
            reap(pid)
        self.interpreter.make()
        reseed()
        send(b"ready")
        if order == b"spare":
            for advice in self.faults:
                madvise(*advice)


def likely_faults() -> list[tuple[object, ...]]:
    """Returns madvise's arguments for the pages that a spare fork takes while it waits, so that its call need not.

    Faults are over half of a small program's time. With large modules preloaded, most pages would be copied in vain.
    """
    spans: list[tuple[int, int, int]] = []
    with open("/proc/self/maps") as maps:
        for line in maps:
            span, access, *rest = line.split()
            start, end = (int(address, 16) for address in span.split("-"))
            if access == "rw-p" or "python" in rest[-1] or "/libc." in rest[-1]:
                spans.append((start, end, POPULATE_WRITE if access == "rw-p" else POPULATE_READ))
    if sum(end - start for start, end, advice in spans if advice == POPULATE_WRITE) > MAX_COPIED:
        return []
    return [(*part, advice) for start, end, advice in spans for part in resident(start, end)]


def resident(start: int, end: int) -> list[tuple[object, object]]:
    """Returns the address and size of each part that is in memory. More would make a fork outgrow its parent."""
    page = resource.getpagesize()
    with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
        entries = memoryview(os.pread(pagemap.fileno(), (end - start) // page * 8, start // page * 8)).cast("Q")
    present = [0, *(entry >> 63 for entry in entries), 0]
    edges = [start + index * page for index in range(len(present) - 1) if present[index] != present[index + 1]]
    return [(ctypes.c_long(edges[i]), ctypes.c_long(edges[i + 1] - edges[i])) for i in range(0, len(edges), 2)]


def reap(interpreter: int) -> None:
    """Is the box's first process."""
    try:
        while (ended := os.waitpid(-1, WAIT_FOR_ALL))[0] != interpreter:
            pass
        try:
            while True:
                os.kill(-1, SIGKILL)
                os.waitpid(-1, WAIT_FOR_ALL)
        except (ProcessLookupError, ChildProcessError):
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            send(b"exit\0%d\0%d\0%d\0" % (ended[1], (used.ru_utime + used.ru_stime) * 1e6, used.ru_maxrss))
    finally:
        os._exit(0)


def stop_thread_pools() -> None:
    """Forks once in the usual way, at which a library such as OpenBLAS ends its threads until it needs them again."""
    if pid := os.fork():
        os.waitpid(pid, 0)
    else:
        os._exit(0)


def reseed() -> None:
    """Renews what libraries drew at random when they were imported. The random module does that itself."""
    for name in "numpy.random", "torch":
        if library := sys.modules.get(name):
            library.seed()
    if ssl := sys.modules.get("_ssl"):  # It detects a fork by the process ID, and a box may have the parent's again.
        ssl.RAND_add(os.urandom(32), 32)
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process().authkey = os.urandom(32)
