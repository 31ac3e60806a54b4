"""Top-level await. One event loop serves all cells, so that tasks and clients carry over."""

import asyncio
from collections.abc import Coroutine

loop = asyncio.new_event_loop()


def prepare() -> None:
    """Gives asyncio.get_event_loop() the loop, for the part of a cell that comes before a final await."""
    global loop
    if loop.is_closed():  # A cell has closed it.
        loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)


def complete(cell: Coroutine[object, object, object]) -> object:
    prepare()
    task = loop.create_task(cell)
    try:
        return loop.run_until_complete(task)
    finally:
        if task.cancel():  # It was interrupted, and must not go on in a later cell.
            loop.run_until_complete(asyncio.wait([task]))
