"""The first Python that a linked program runs. Libraries from earlier releases call `start`, so it stays as it is."""

import sys
from collections.abc import Callable
from pathlib import Path

from clublas.device import process


def load(is_guest: bool = False) -> Callable[[bytes], bytes]:
    """Imports the backend. pyopencl's caches would lock across ranks. NumPy's own BLAS needs no threads here,
    but in a program's own Python (`is_guest`) it is the program's NumPy too."""
    quiet = {"PYOPENCL_NO_CACHE": "1"} | ({} if is_guest or "numpy" in sys.modules else {"OPENBLAS_NUM_THREADS": "1"})
    with process.signal_handlers_kept(), process.variables(**quiet):
        import pyopencl.invoker  # noqa: F401

        from clublas.api.dispatch import serve
    return serve


def start(home: str) -> Callable[[bytes], bytes]:
    serve = load(is_guest=not sys._getframe(1).f_globals.get("own_python"))  # every release's boot script has it
    from clublas import settings

    settings.built_home = Path(home)
    return serve
