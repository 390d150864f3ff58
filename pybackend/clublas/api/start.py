"""Where the bridge enters the package."""

import sys
from collections.abc import Callable
from pathlib import Path

from clublas import settings, unit
from clublas.device import process


def load(is_guest: bool = False) -> Callable[[bytes], bytes]:
    """Imports the backend. pyopencl's caches would lock across ranks. NumPy's own BLAS needs no threads here,
    but in a program's own Python (`is_guest`) it is the program's NumPy too."""
    quiet = {"PYOPENCL_NO_CACHE": "1"} | ({} if is_guest or "numpy" in sys.modules else {"OPENBLAS_NUM_THREADS": "1"})
    with process.signal_handlers_kept(), process.variables(**quiet):
        import pyopencl.invoker  # noqa: F401

        from clublas.api.dispatch import serve
    return serve


def start(build_id: str, home: str, is_guest: bool) -> Callable[[bytes], bytes]:
    unit.require_same_build(build_id)
    settings.built_home = Path(home)
    return load(is_guest)
