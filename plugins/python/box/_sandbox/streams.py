"""Gives each cell working standard streams, whatever earlier cells did to them."""

from __future__ import annotations

import io
import os
import sys

from . import BUILTINS

__builtins__ = BUILTINS


class LastingFile(io.FileIO):
    def close(self) -> None:
        """Stays open. A wrapper that a cell has put around it closes it when the wrapper is dropped."""


class LastingStream(io.TextIOWrapper):
    def detach(self) -> LastingFile:
        """Stays usable, because log handlers keep the stream."""
        return self.buffer  # type: ignore[return-value]


class Streams:
    def __init__(self, by_line: bool) -> None:
        self.descriptors = [os.dup(descriptor) for descriptor in range(3)]
        self.originals = sys.stdin, sys.stdout, sys.stderr
        self.lasting: dict[str, LastingStream] = {}
        for descriptor, name in (1, "stdout"), (2, "stderr"):
            original, file = self.originals[descriptor], LastingFile(descriptor, "w", closefd=False)
            stream = LastingStream(file, original.encoding, original.errors, "\n", by_line, write_through=not by_line)
            file.name, vars(stream)["mode"] = f"<{name}>", "w"
            self.lasting[name] = self.lasting[f"__{name}__"] = stream
        vars(sys).update(self.lasting)

    def restore(self) -> None:
        """Flushes the cell's streams, and puts the standard ones back."""
        for name, stream in self.lasting.items():
            try:  # noqa: SIM105 - this runs for every call, and suppress is slower.
                getattr(sys, name).flush()
            except Exception:
                pass  # The cell has closed or deleted it.
            setattr(sys, name, stream)
        # This comes last, since dropping a cell's stream can close its descriptor.
        for descriptor, copy in enumerate(self.descriptors):
            os.dup2(copy, descriptor)

    def begin_cell(self) -> None:
        """Drops the input that the last cell left in the buffer. exit() closes the stream, but not the descriptor."""
        stdin, stdout, _ = self.originals
        stream = io.TextIOWrapper(open(0, "rb", closefd=False), stdin.encoding, stdin.errors, "\n")  # noqa: SIM115
        vars(sys).update(stdin=stream, __stdin__=stream)
        if self.lasting["stdout"].encoding != stdout.encoding:
            self.lasting["stdout"].reconfigure(encoding=stdout.encoding, errors=stdout.errors)
