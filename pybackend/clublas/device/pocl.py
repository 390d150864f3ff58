"""Spares PoCL's CPU device its second compile.

A PoCL binary is an archive: bitcode, and a shared library that serves any grid. PoCL unpacks it into its own cache,
but trusts the files that it finds there. At a launch it then compiles the bitcode once more for that kind of grid,
unless it finds a library for it. So we put the files there ourselves, with the general library under each name.
"""

import re
import sys
from contextlib import suppress

from clublas.device import cache, process

GRIDS = "goffs0", "goffs0-smallgrid"


def _member(binary: bytes, name: str) -> bytes:
    """Its name and its content each follow a length of 32 bits. Empty if there is none such."""
    _, _, rest = binary.partition((len(name) + 1).to_bytes(4, sys.byteorder) + f"/{name}".encode())
    return rest[4 : 4 + int.from_bytes(rest[:4], sys.byteorder)]


def unpack(binary: bytes, kernel: str, threads: int) -> None:
    """A binary of an unfamiliar layout is left to PoCL."""
    folder, place = process.pocl_folder(), re.search(rb"[A-P]{2}/[A-P]{30,}", binary[:128])
    general = f"{kernel}/0-0-0/{kernel}.so"
    files = {name: _member(binary, name) for name in ("program.bc", general)}
    if not folder or not place or not all(files.values()):
        return
    files |= {f"{kernel}/{threads}-1-1-{grid}/{kernel}.so": files[general] for grid in GRIDS}
    for name, content in files.items():
        path = folder / place[0].decode() / name
        with suppress(OSError):
            if not path.exists() or path.read_bytes() != content:
                cache.replace(path, content)
