"""Runs pip so that it cannot build anything or ask anything.

`--only-binary` does not cover a dependency that is given by its URL. Every build starts another
Python, so that is what is refused.
"""

import importlib.util
import io
import os
import runpy
import subprocess
import sys

NO_PIP = 127


def refuse_builds(event: str, arguments: "tuple[object, ...]") -> None:
    if event == "subprocess.Popen" and sys.executable in str(arguments[1]).replace("\\\\", "\\"):
        sys.exit("build refused")


def run_under_another_python() -> int:
    """A virtual environment that uv made has no pip, but the Python it was made from may."""
    others = os.environ.pop("SKILLPM_PYTHONS", None)
    if others is None:
        return NO_PIP
    for python in [getattr(sys, "_base_executable", ""), *others.split(os.pathsep)]:
        if os.path.isfile(python) and (status := subprocess.call([python, *sys.argv])) != NO_PIP:
            return status
    return NO_PIP


if importlib.util.find_spec("pip") is None:
    sys.exit(run_under_another_python())
# `--no-input` would also keep pip from its keyring, so its questions get empty answers instead.
sys.stdin = io.StringIO("\n" * 100)
sys.addaudithook(refuse_builds)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
