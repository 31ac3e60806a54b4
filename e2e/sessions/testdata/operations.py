"""Does seeded file operations in the working folder, and describes the folder.

The arguments are steps: a number does the operations of that seed, "stat" describes the folder without reading its
files, and "read" describes it with their content. Each step prints one line of JSON.
"""

import contextlib
import hashlib
import json
import mmap
import os
import random
import shutil
import stat
import sys
from collections.abc import Iterator

FOLDERS = [b"", b"", b"d/", b"d/e/", b"\xff \n/"]
NAMES = [b"a", b"b", b"c", b"d", b"e", b"\xff \n", b'-\\"\x1b']
MODES = [0o644, 0o755, 0o755, 0o700, 0o600, 0o555, 0o444, 0o300, 0, 0o1777]


def overwrite(path: bytes, data: bytes, *, mapped: bool) -> None:
    """Changes a file's content and leaves its size and modification time as they were."""
    before = os.stat(path)
    if before.st_size == 0:
        return
    with open(path, "r+b") as file:
        if mapped:
            with mmap.mmap(file.fileno(), 0) as memory:
                memory[0] = (memory[0] + 1) % 256  # reading first avoids the write fault that would set the times
            return
        file.write(data[: before.st_size])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def operate(rng: random.Random) -> None:
    path, other = (rng.choice(FOLDERS) + rng.choice(NAMES) for _ in range(2))
    data = rng.randbytes(rng.choice([0, 1, 9, 5000, 300_000]))
    mode, time = rng.choice(MODES), rng.randrange(10**17)
    kinds = "write write write append mkdir mkdir remove rmtree rename symlink link link chmod utime truncate"
    match rng.choice([*kinds.split(), "overwrite", "overwrite", "map", "map"]):
        case "write" | "append" as kind:
            with open(path, "wb" if kind == "write" else "ab") as file:
                file.write(data)
        case "mkdir":
            os.makedirs(rng.choice([path, os.path.dirname(path) or path]))
        case "remove":
            os.remove(path)
        case "rmtree":
            # Which entries a failed removal leaves depends on their order in the folder, so this one can't fail.
            if stat.S_ISDIR(os.lstat(path).st_mode):
                for _ in walk(path, restore=False):
                    pass
                shutil.rmtree(path)
        case "rename":
            os.rename(path, other)
        case "symlink":
            os.symlink(other, path)
        case "link":
            if not os.path.islink(path):
                os.link(path, other)
        case "chmod":
            os.chmod(path, mode)
        case "utime":
            os.utime(path, ns=(time, time), follow_symlinks=False)
        case "truncate":
            os.truncate(path, len(data))
        case kind:
            overwrite(path, data, mapped=kind == "map")


@contextlib.contextmanager
def access(path: bytes, bits: int, *, restore: bool = True) -> Iterator[None]:
    mode = stat.S_IMODE(os.lstat(path).st_mode)
    if mode & bits != bits:
        os.chmod(path, mode | bits)
    yield
    if mode & bits != bits and restore:
        os.chmod(path, mode)


def walk(folder: bytes, *, restore: bool = True) -> Iterator[tuple[bytes, os.stat_result]]:
    with access(folder, stat.S_IRWXU, restore=restore):
        for name in sorted(os.listdir(folder)):
            path = folder + b"/" + name
            info = os.lstat(path)
            yield path, info
            if stat.S_ISDIR(info.st_mode):
                yield from walk(path, restore=restore)


def describe(*, read: bool) -> list[str]:
    lines: list[str] = []
    first_paths: dict[int, bytes] = {}
    for path, info in walk(b"."):
        if path.endswith(b".py"):
            continue  # this program's source
        line = f"{path!r} {stat.filemode(info.st_mode)}"
        if stat.S_ISLNK(info.st_mode):
            line += f" -> {os.readlink(path)!r}"
        if stat.S_ISREG(info.st_mode):
            line += f" {info.st_size} bytes, the file of {first_paths.setdefault(info.st_ino, path)!r}"
        if stat.S_ISREG(info.st_mode) and read:
            with access(path, stat.S_IRUSR), open(path, "rb") as file:
                line += " " + hashlib.sha256(file.read()).hexdigest()[:12]
        # Times that the clock gave differ between two folders, and those that the operations gave do not.
        lines.append(f"{line} {info.st_mtime_ns if not read or info.st_mtime_ns < 10**17 else 'recent'}")
    return lines


def main() -> None:
    for step in sys.argv[1:]:
        if step in {"stat", "read"}:
            print(json.dumps(describe(read=step == "read")))
            continue
        rng, errors = random.Random(int(step)), []
        for number in range(60):
            try:
                operate(rng)
            except OSError as error:
                errors.append(f"operation {number}: error {error.errno}")
        print(json.dumps(errors))


main()
