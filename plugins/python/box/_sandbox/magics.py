"""What notebook syntax does. notebook.go translates each magic into a call to this module, the builtin __magic__."""

from __future__ import annotations

import builtins
import contextlib
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Union

from . import BOX, fork_children
from .magics_timing import abandon, loop, measuring, start, start_cell, stop_cell, timeit

__all__ = ["loop", "measuring", "start", "start_cell", "stop_cell", "timeit"]

if TYPE_CHECKING:
    from subprocess import CompletedProcess

    # Literal text, or a field as it was written, its value and its format.
    Part = Union[str, tuple[str, Callable[[], object], str]]

variables = vars(sys.modules["__main__"])
START = os.getcwd()
visited = [START]
# When %autoreload last looked for changes, or None while it is off. A file's time can lag the clock by a tick.
reloaded_at: float | None = None
CLOCK_TICK = 0.01


class UsageError(Exception):
    __module__ = "builtins"


def prepare() -> None:
    """Runs before each program or cell, from the first that has notebook syntax."""
    global reloaded_at
    vars(builtins)["__magic__"] = sys.modules[__name__]
    fork_children()
    abandon()
    if reloaded_at is not None:
        since, reloaded_at = reloaded_at, time.time()
        reload_changed(since)


def expand(parts: tuple[Part, ...]) -> str:
    return "".join(part if isinstance(part, str) else fill(*part) for part in parts)


def fill(written: str, evaluate: Callable[[], object], form: str) -> str:
    """A field that has no value is the shell's own, as in $HOME and awk '{print}'."""
    try:
        value = evaluate()
        return written if callable(value) else ("{" + form + "}").format(value)
    except Exception:
        return written


def run_program(command: list[str], **options: Any) -> CompletedProcess[str]:
    import subprocess

    flush()
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath)
    # Packages come through sandbox, so pip may only look at those that are there.
    pip = {"PIP_NO_INDEX": "1", "PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_ROOT_USER_ACTION": "ignore"}
    result = subprocess.run(command, env={**os.environ, **pip, "PATH": path}, errors="replace", check=False, **options)
    variables["_exit_code"] = result.returncode
    return result


def flush() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(Exception):  # The code may have closed or replaced it.
            stream.flush()


def shell_command(code: str) -> list[str]:
    """In it, python and pip are this interpreter's, whatever its file is called."""
    python = shlex.quote(sys.executable)
    programs = {"python": python, "pip": python + " -m pip", "pip3": python + " -m pip"}
    functions = "".join(f'{name}() {{ {program} "$@"; }}; ' for name, program in programs.items())
    program = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    return [program, "-c", functions + code, os.path.basename(program)]


def shell(*parts: Part) -> None:
    run_program(shell_command(expand(parts)))


class Lines(list[str]):
    """A command's output, with the attributes of IPython's SList."""

    s = property(" ".join)
    n = property("\n".join)
    l = property(list)  # noqa: E741

    def grep(self, pattern: str) -> Lines:
        import re

        return Lines(line for line in self if re.search(pattern, line, re.IGNORECASE))


def output(*parts: Part) -> Lines:
    import subprocess

    result = run_program(shell_command(expand(parts)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return Lines(result.stdout.splitlines())


def installed(*packages: str) -> None:
    """Confirms what the host has installed. It uses stderr, because most installs ask to be quiet."""
    import importlib.metadata
    import re

    from .outputs import AS_DATA

    for package in packages:
        name = re.split(r"[^\w.-]", package)[0]
        try:
            print("Installed:", name, importlib.metadata.version(name), file=sys.stderr)
        except importlib.metadata.PackageNotFoundError:  # The host installs nothing for code that it could not inspect.
            where = "the environment in config.toml" if AS_DATA else "packages (--package on the command line)"
            raise UsageError(f"{name} was not installed: name it in {where}") from None


class Captured:
    stdout = stderr = ""

    def __str__(self) -> str:
        return self.stdout

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show


@contextlib.contextmanager
def capture(options: str) -> Iterator[Captured]:
    captured = Captured()
    with contextlib.ExitStack() as stack:
        for descriptor, name in (1, "stdout"), (2, "stderr"):
            if f"--no-{name}" not in options:
                stack.enter_context(diverted(descriptor, captured, name))
        yield captured


@contextlib.contextmanager
def diverted(descriptor: int, captured: Captured, name: str) -> Iterator[None]:
    """Diverts the descriptor and not the stream, so that other programs are captured too."""
    import tempfile

    with tempfile.TemporaryFile() as file:
        flush()
        original = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)
        try:
            yield
        finally:
            flush()
            os.dup2(original, descriptor)
            os.close(original)
            file.seek(0)
            setattr(captured, name, file.read().decode(errors="replace"))


def line(name: str, *parts: Part) -> object:
    return LINE_MAGICS[name](expand(parts).replace("\\\n", " ").strip())


def change_folder(text: str) -> None:
    words = [word for word in shlex.split(text, comments=True) if word != "-q"]
    folder = " ".join(words) or START
    before = os.getcwd()
    os.chdir(visited[-1] if folder == "-" else os.path.expanduser(folder))
    visited[:] = [before]
    if "" not in sys.path:  # In a notebook, imports follow the current folder.
        sys.path.insert(0, "")
    if "-q" not in text.split():
        print(os.getcwd())


def environment(text: str) -> object:
    if not text:
        return dict(os.environ)
    name, is_set, value = text.partition("=" if "=" in text.split()[0] or text.split()[1:2] == ["="] else " ")
    if not is_set:
        return os.environ[name]
    os.environ[name.strip()] = value.strip()
    print(f"env: {name.strip()}={value.strip()}")
    return None


def run_script(text: str) -> None:
    import runpy

    words = shlex.split(text, comments=True)
    option = words.pop(0) if words[:1] in (["-i"], ["-m"]) else ""
    if not words or words[0].startswith("-") or words[0].endswith(".ipynb"):
        raise UsageError("%run takes a Python file and its arguments, or -m and a module")
    if option != "-m" and not os.path.exists(words[0]) and not words[0].endswith(".py"):
        words[0] += ".py"
    arguments, folder = sys.argv, os.path.dirname(os.path.abspath(words[0]))
    sys.argv = words
    sys.path.insert(0, folder)
    try:
        if option == "-m":
            made = runpy.run_module(words[0], run_name="__main__", alter_sys=True)
        else:
            made = runpy.run_path(words[0], dict(variables) if option else None, "__main__")
        variables.update({name: value for name, value in made.items() if not name.startswith("__")})
    except SystemExit as error:
        if error.code:
            raise
    finally:
        sys.argv = arguments
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)


def own_names(types: str = "") -> list[str]:
    names = sorted(name for name in variables if not name.startswith("_"))
    return [name for name in names if not types or type(variables[name]).__name__ in types.split()]


def list_variables(types: str) -> None:
    import reprlib

    for name in own_names(types):
        print(f"{name:<15} {type(variables[name]).__name__:<15} {reprlib.repr(variables[name])}")


def reset(_options: str) -> None:
    for name in own_names():
        del variables[name]


def autoreload(mode: str) -> None:
    global reloaded_at
    reloaded_at = None if mode.split()[:1] in (["0"], ["off"]) else reloaded_at or time.time()


def reload_changed(since: float) -> None:
    """Reloads the working folder's modules, and replaces the functions and classes that were imported from them."""
    import importlib

    for name, module in list(sys.modules.items()):
        old = dict(vars(module)) if isinstance(module, type(sys)) and name != "__main__" else {}
        path = str(old.get("__file__"))
        try:
            if path.startswith((BOX + "/work/", START + "/")) and os.stat(path).st_ctime > since - CLOCK_TICK:
                keys = {id(value): key for key, value in old.items() if callable(value)}
                new = vars(importlib.reload(module))
                variables.update({key: new[keys[id(value)]] for key, value in variables.items() if id(value) in keys})
        except Exception as error:
            print(f"%autoreload of {name} failed: {error!r}", file=sys.stderr)


LINE_MAGICS: dict[str, Callable[[str], object]] = {
    "cd": change_folder,
    "pwd": lambda _: os.getcwd(),
    "env": environment,
    "set_env": environment,
    "run": run_script,
    "who": lambda types: print(*own_names(types), sep="\t"),
    "who_ls": own_names,
    "whos": list_variables,
    "reset": reset,
    "autoreload": autoreload,
}


def cell(name: str, body: str, *parts: Part) -> None:
    words = shlex.split(expand(parts), comments=True)
    if name in ("writefile", "file"):
        write_file(words, body)
    elif name.lower() in ("html", "markdown", "svg", "latex"):
        from .display import display

        display(type(name, (), {f"_repr_{name.lower()}_": lambda _: body, "__repr__": lambda _: body})())
    else:
        run_cell_script(words if name == "script" else [name, *words], body)


def write_file(words: list[str], body: str) -> None:
    paths = [word for word in words if word not in ("-a", "--append")]
    if len(paths) != 1:
        raise UsageError("%%writefile takes one file's name, and -a to append")
    path, append = os.path.expanduser(paths[0]), len(words) > 1
    action = "Writing" if not os.path.exists(path) else "Appending to" if append else "Overwriting"
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a" if append else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")
    print(action, paths[0])


def run_cell_script(words: list[str], body: str) -> None:
    program, *arguments = [word for word in words if word != "--no-raise-error"]
    if program in ("bash", "sh"):
        if arguments[:1] not in ([], ["-s"]):
            raise UsageError(f"%%{program} takes only --no-raise-error, and -s before the script's arguments")
        result = run_program(shell_command("\n" + body) + arguments[1:])  # The magic was line 1.
    else:
        result = run_program([sys.executable if program in ("python", "python3") else program, *arguments], input=body)
    if "--no-raise-error" not in words:
        result.args = "%%" + program
        result.check_returncode()


def describe(name: str, evaluate: Callable[[], Any]) -> None:
    import inspect

    value = evaluate()
    with contextlib.suppress(TypeError, ValueError):
        print(f"Signature: {name}{inspect.signature(value)}")
    print(f"Type: {type(value).__name__}\nDocstring:\n{inspect.getdoc(value) or '<no docstring>'}")


def show_source(name: str, evaluate: Callable[[], Any]) -> None:
    import inspect

    try:
        print(inspect.getsource(evaluate()))
    except (OSError, TypeError):
        describe(name, evaluate)
