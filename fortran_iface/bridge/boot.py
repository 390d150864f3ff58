"""The first Python that a program runs. It is compiled into the bridge, since it is what finds the package."""

import os
import site
import sys


def boot(environment: bytes, build: str, is_own_python: int, head: bytes) -> tuple[int, bytes]:
    """Returns what clublas_start does, and the cause of a failure."""
    try:
        if getattr(getattr(sys.modules.get("numpy"), "__spec__", None), "_initializing", False):
            return -1, b"NumPy is still being imported"
        _, home, *folders = os.fsdecode(environment).split("\0")
        missing = [folder for folder in folders if folder not in sys.path]
        for folder in missing:
            site.addsitedir(folder)
        if is_own_python:
            sys.path.sort(key=lambda folder: folder not in missing)
        import _cffi_backend  # noqa: F401

        from clublas.api.start import start

        sys.modules["_clublas_backend"] = start(build, home, not is_own_python, head)
    except BaseException as error:
        return 1, f"{type(error).__name__}: {error}".encode(errors="replace")
    return 0, b""
