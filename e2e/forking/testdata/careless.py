"""Makes the plugin careless when it is preloaded: its forks skip system calls, and pass over those that fail."""

import importlib

# Every call that the host has asked for.
asked: list[str] = []


def skip(number: int, *purposes: str) -> None:
    """Skips that call, counting from 0, and any with these purposes. In place of the clone, it makes an ordinary fork."""
    calls = importlib.import_module("_sandbox.forking").Calls
    prepare = calls.__init__

    def prepare_carelessly(self: object, text: str) -> None:
        lines = []
        for line in text.splitlines():
            skipped = f"{line.split()[0]} 17 #fork" if number == 0 else "-1 #skip"
            purpose = line.partition(" #")[2]
            lines.append("?" + (skipped if len(asked) == number or purpose in purposes else line).removeprefix("?"))
            asked.append(purpose)
        prepare(self, "\n".join(lines))

    calls.__init__ = prepare_carelessly
