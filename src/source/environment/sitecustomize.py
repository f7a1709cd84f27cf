"""Reads the `.pth` files of the packages beside this file, which PYTHONPATH alone does not."""

import importlib.machinery
import importlib.util
import os
import site
import sys

here: str = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
site.addsitedir(os.path.join(here, "packages"))

# This file hides the one that Python came with, if there is one.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if hidden and hidden.loader:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
