"""The OpenCL loader that pyopencl uses, found without importing pyopencl. Two loaders in one process lose devices."""

import ctypes
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def extension() -> Path:
    """pyopencl's compiled module."""
    package = find_spec("pyopencl")
    module = package and PathFinder.find_spec("pyopencl._cl", package.submodule_search_locations)
    if not (module and module.origin):
        raise ModuleNotFoundError("No module named 'pyopencl._cl'")
    return Path(module.origin)


@cache
def _libraries() -> tuple[ctypes.CDLL, ctypes.CDLL]:
    return ctypes.CDLL(None), ctypes.CDLL(str(extension()))


def function(name: str) -> Any:
    """The process's own if it has one, else that of the loader in pyopencl's wheel."""
    process, wheel = _libraries()
    return (process if hasattr(process, name) else wheel)[name]
