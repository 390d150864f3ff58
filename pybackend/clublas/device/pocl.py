"""Spares PoCL's CPU device its second compile.

A PoCL binary is an archive of bitcode and a general library, for any grid, which PoCL unpacks into its own cache. It
trusts the files that it finds there. At a launch it compiles the bitcode once more for that kind of grid, unless it
finds a library for it. So we put the files there ourselves, with the one library under each name.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from clublas.device import cache, folders

GENERAL = "0-0-0"


def _library(kernel: str, grid: str) -> str:
    return f"{kernel}/{grid}/{kernel}.so"


def _large_grid(threads: int) -> str:
    """Its library is right for a small one too."""
    return f"{threads}-1-1-goffs0"


def _member(binary: bytes, name: str) -> bytes:
    """Its name and its content each follow a length of 32 bits. Empty if there is none such."""
    _, _, rest = binary.partition((len(name) + 1).to_bytes(4, sys.byteorder) + f"/{name}".encode())
    return rest[4 : 4 + int.from_bytes(rest[:4], sys.byteorder)]


def unpack(binary: bytes, kernel: str, threads: int) -> None:
    """This also mends damaged files. A binary of an unfamiliar layout is left to PoCL."""
    folder, place = folders.of_pocl(), re.search(rb"[A-P]{2}/[A-P]{30,}", binary[:128])
    bitcode, library = _member(binary, "program.bc"), _member(binary, _library(kernel, GENERAL))
    if not (folder and place and bitcode and library):
        return
    grids = GENERAL, _large_grid(threads), f"{_large_grid(threads)}-smallgrid"
    for name, content in ("program.bc", bitcode), *((_library(kernel, grid), library) for grid in grids):
        path = folder / place[0].decode() / name
        with suppress(OSError):
            if not path.exists() or path.read_bytes() != content:
                cache.replace(path, content)


class Specialiser:
    """For a worker, whose PoCL has the folder `scratch` to itself.

    With more than one work-item, a general library is slower than one for the kernel's own work-group, and takes thrice
    as long to compile. So the latter takes its place. PoCL makes it only once it has loaded a general one: a dummy.
    """

    def __init__(self, build: Callable[[str], cl.Program], scratch: Path) -> None:
        self._build, self._scratch = build, scratch
        self._dummies: dict[str, bytes] = {}

    def build(self, source: str, kernel: str, threads: int) -> cl.Program:
        if kernel not in self._dummies:
            (binary,) = self._build(f"kernel void {kernel}(void) {{ __builtin_trap(); }}").binaries
            self._dummies[kernel] = _member(binary, _library(kernel, GENERAL))
        earlier = set(self._scratch.glob("??/*"))
        program = self._build(source)
        for folder in set(self._scratch.glob("??/*")) - earlier:
            general, special = (folder / _library(kernel, grid) for grid in (GENERAL, _large_grid(threads)))
            cache.replace(general, self._dummies[kernel])
            _compile_for(program, _large_grid(threads))
            general.unlink()
            with suppress(FileNotFoundError):  # then PoCL makes the general one after all
                special.rename(general)
        return program


def _compile_for(program: cl.Program, grid: str) -> None:
    """In a child, since PoCL reads this variable only once."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.environ["POCL_BINARY_SPECIALIZE_WG"] = grid
        program.get_info(cl.program_info.BINARIES)
    finally:
        os._exit(0)
