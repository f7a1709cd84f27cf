"""Runs pip so that it cannot build anything, and notes which Python this is.

`--only-binary` does not cover a dependency that is given by its URL. Every build starts another
Python, so that is what is refused.
"""

import importlib.util
import runpy
import sys


def refuse_builds(event: str, arguments: "tuple[object, ...]") -> None:
    if event == "subprocess.Popen" and sys.executable in str(arguments[1]).replace("\\\\", "\\"):
        sys.exit("build refused")


if importlib.util.find_spec("pip") is None:
    sys.exit(127)
with open("interpreter", "w", encoding="utf-8") as note:
    note.write(sys.executable)
sys.addaudithook(refuse_builds)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
