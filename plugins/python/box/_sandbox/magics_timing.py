"""%time, %timeit and %prun."""

from __future__ import annotations

import contextlib
import itertools
import re
import resource
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# %timeit makes a run at least this long, and fewer runs of a statement that is slow.
MIN_RUN_SECONDS = 0.02
SLOW_RUN_SECONDS = 1.0


def duration(seconds: float) -> str:
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return f"{float(f'{seconds * 1e9:.3g}'):g} ns"


def option(options: str, letter: str) -> str:
    match = re.search(rf"-{letter}\s*(\w+)", options)
    return match[1] if match else ""


class Measurement:
    def __init__(self, magic: str, options: str) -> None:
        self.options = options
        self.profile = None
        if magic == "prun":
            import cProfile

            self.profile = cProfile.Profile()
            self.profile.enable()
        self.cpu, self.wall = resource.getrusage(resource.RUSAGE_SELF), time.perf_counter()
        unfinished.add(self)

    def stop(self, value: T) -> T:
        wall, cpu = time.perf_counter() - self.wall, resource.getrusage(resource.RUSAGE_SELF)
        unfinished.discard(self)
        if self.profile:
            self.profile.disable()
            import pstats

            limit = option(self.options, "l") or "25"
            stats = pstats.Stats(self.profile).sort_stats(option(self.options, "s") or "time")
            stats.print_stats(int(limit) if limit.isdigit() else limit)
        else:
            user, system = cpu.ru_utime - self.cpu.ru_utime, cpu.ru_stime - self.cpu.ru_stime
            print(f"CPU times: user {duration(user)}, sys: {duration(system)}, total: {duration(user + system)}")
            print(f"Wall time: {duration(wall)}")
        return value


start = Measurement
cells: list[Measurement] = []
unfinished: set[Measurement] = set()


def abandon() -> None:
    """Ends the measurements that an exception cut short, or a profiler would stay on in later cells."""
    for measurement in unfinished:
        if measurement.profile:
            measurement.profile.disable()
    unfinished.clear()
    cells.clear()


def start_cell(magic: str, options: str) -> None:
    cells.append(Measurement(magic, options))


def stop_cell(value: T) -> T:
    return cells.pop().stop(value)


@contextlib.contextmanager
def measuring(magic: str, options: str) -> Iterator[None]:
    measurement = Measurement(magic, options)
    try:
        yield
    finally:
        measurement.stop(None)


class TimeitResult:
    def __init__(self, options: str) -> None:
        self.options = options
        self.loops = int(option(options, "n") or 0)
        self.repeat = int(option(options, "r") or 0)
        self.timings: list[float] = []
        self.average = self.stdev = self.best = self.worst = 0.0

    def runs(self) -> Iterator[int]:
        """Yields the number of loops for each run, and times what the caller does before it asks for the next."""
        settled, self.loops = self.loops > 0, self.loops or 1
        while len(self.timings) < (self.repeat or 7):
            began = time.perf_counter()
            yield self.loops
            elapsed = time.perf_counter() - began
            settled = settled or elapsed >= MIN_RUN_SECONDS
            if not settled:
                self.loops *= 10
                continue
            self.timings.append(elapsed / self.loops)
            self.repeat = self.repeat or (3 if elapsed > SLOW_RUN_SECONDS else 7)
        self.best, self.worst, self.average = min(self.timings), max(self.timings), sum(self.timings) / self.repeat
        self.stdev = (sum((timing - self.average) ** 2 for timing in self.timings) / self.repeat) ** 0.5
        if "q" not in self.options:
            print(self)

    def __repr__(self) -> str:
        runs = f"{self.repeat} run{'s' * (self.repeat != 1)}, {self.loops:,} loop{'s' * (self.loops != 1)} each"
        return f"{duration(self.average)} ± {duration(self.stdev)} per loop (mean ± std. dev. of {runs})"


def timeit(options: str, code: Callable[[], object]) -> TimeitResult | None:
    result = TimeitResult(options)
    for loops in result.runs():
        for _ in itertools.repeat(None, loops):
            code()
    return result if "o" in options else None


def loop(magic: str, options: str, items: Callable[[], Iterable[object]] | None = None) -> Iterator[object]:
    """Measures the for statement that iterates over it. Without items, that statement's body is what is measured."""

    def batches() -> Iterator[Iterable[object]]:
        if items and magic != "timeit":
            with measuring(magic, options):
                yield items()
            return
        for loops in TimeitResult(options).runs():
            yield from (items() for _ in range(loops)) if items else [itertools.repeat((), loops)]

    return itertools.chain.from_iterable(batches())
