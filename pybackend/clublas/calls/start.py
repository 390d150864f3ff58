"""The first Python that a linked program runs. Libraries from earlier releases call `start`, so it stays as it is."""

import sys
from collections.abc import Callable
from pathlib import Path

from clublas.runtime import process


def load() -> Callable[[bytes], bytes]:
    """Imports the backend. NumPy's own BLAS needs no threads here, and pyopencl's caches would lock across ranks."""
    quiet = {"PYOPENCL_NO_CACHE": "1"} | ({} if "numpy" in sys.modules else {"OPENBLAS_NUM_THREADS": "1"})
    with process.signal_handlers_kept(), process.variables(**quiet):
        import pyopencl.invoker  # noqa: F401

        from clublas.frontends.dispatch import serve
    return serve


def start(home: str) -> Callable[[bytes], bytes]:
    serve = load()
    from clublas import settings

    settings.built_home = Path(home)
    return serve
