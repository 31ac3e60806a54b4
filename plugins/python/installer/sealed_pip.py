"""pip, unable to start a program.

--only-binary does not cover a wheel that names a dependency by URL: pip would clone or unpack that, and run its build.
"""

import runpy
import sys


def forbid_programs(event: str, arguments: tuple[object, ...]) -> None:
    # pip asks musl's loader for its version, to choose between wheels.
    if event == "subprocess.Popen" and not str(arguments[0]).startswith("/lib/ld-musl-"):
        raise PermissionError("a dependency is not a wheel, and nothing is built or cloned")


sys.addaudithook(forbid_programs)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
