"""Spares PoCL's CPU device its second compile.

A PoCL binary is an archive of bitcode and shared libraries, which PoCL unpacks into its own cache. It trusts the files
that it finds there. At a launch it compiles the bitcode once more for that kind of grid, unless it finds a library for
it. So our binaries hold a library that serves all of our grids, and we put it there ourselves, under each name.
"""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from clublas.device import cache, process

GENERAL = "0-0-0"  # for any size of work-group


def _library(kernel: str, grid: str) -> str:
    return f"{kernel}/{grid}/{kernel}.so"


def _large_grid(threads: int) -> str:
    """Its library is right for a small one too."""
    return f"{threads}-1-1-goffs0"


def _member(binary: bytes, name: str) -> bytes:
    """Its name and its content each follow a length of 32 bits. Empty if there is none such."""
    _, _, rest = binary.partition((len(name) + 1).to_bytes(4, sys.byteorder) + f"/{name}".encode())
    return rest[4 : 4 + int.from_bytes(rest[:4], sys.byteorder)]


class Packer:
    """PoCL makes the general library whenever it is asked for a binary. For one work-item that is as good as any. For
    more it is slower, and takes thrice as long to compile, so in a `scratch` folder PoCL finds a dummy instead."""

    def __init__(
        self, build: Callable[[str], cl.Program], binary_of: Callable[[cl.Program], bytes], scratch: Path | None
    ) -> None:
        self._build, self._binary_of, self._scratch = build, binary_of, scratch
        self._dummies: dict[str, bytes] = {}

    def pack(self, source: str, kernel: str, threads: int) -> bytes:
        if threads == 1:
            return self._binary_of(self._build(source))
        earlier = self._programs()
        program = self._build(source)
        for folder in self._programs() - earlier:
            if dummy := self._dummy(kernel):
                cache.replace(folder / _library(kernel, GENERAL), dummy)
        with process.variables(POCL_BINARY_SPECIALIZE_WG=_large_grid(threads)):
            return self._binary_of(program)

    def _programs(self) -> set[Path]:
        return set(self._scratch.glob("??/*")) if self._scratch else set()

    def _dummy(self, kernel: str) -> bytes:
        if kernel not in self._dummies:
            binary = self._binary_of(self._build(f"kernel void {kernel}(void) {{ __builtin_trap(); }}"))
            self._dummies[kernel] = _member(binary, _library(kernel, GENERAL))
        return self._dummies[kernel]


def unpack(binary: bytes, kernel: str, threads: int) -> None:
    """This also mends damaged files. A binary of an unfamiliar layout is left to PoCL."""
    folder, place = process.pocl_folder(), re.search(rb"[A-P]{2}/[A-P]{30,}", binary[:128])
    grid = _large_grid(threads)
    bitcode, library = (
        _member(binary, "program.bc"),
        _member(binary, _library(kernel, GENERAL if threads == 1 else grid)),
    )
    if not (folder and place and bitcode and library):
        return
    files = {_library(kernel, name): library for name in (GENERAL, grid, f"{grid}-smallgrid")} | {"program.bc": bitcode}
    for name, content in files.items():
        path = folder / place[0].decode() / name
        with suppress(OSError):
            if not path.exists() or path.read_bytes() != content:
                cache.replace(path, content)
