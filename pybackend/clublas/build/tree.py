"""The folder that stands in for NVIDIA's toolkit."""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from clublas import resources, unit
from clublas.build import cuda, layout, libraries, linker, sources, toolchain

# Builds link these whether they call them or not. As archives with no symbols they leave no trace in a program, so
# none can stand in the way of the libcuda.so.1 that NVIDIA's OpenCL loads.
EMPTY_LIBRARIES = ("cuda", "cudadevrt", "culibos", "cusolverMg", "cusparse", "cusparse_static")
START_NVCC = (
    "import sys; sys.path.append(sys.argv[1]); from clublas.commands.nvcc.driver import main; "
    "sys.exit(main(*sys.argv[2:]))"
)


def _is_current(library: Path) -> bool:
    content = library.read_bytes() if library.exists() else b""
    return unit.build_id().encode() in content and os.fsencode(library) in content


def _point(place: Path, target: str) -> None:
    with layout.replacing(place) as made:
        made.symlink_to(target)


def _empty_archive() -> bytes:
    """NVIDIA's nvlink warns of one that has no member."""
    with tempfile.TemporaryDirectory() as scratch:
        member, archive = Path(scratch, "empty.o"), Path(scratch, "empty.a")
        toolchain.compile_c("-w", "-c", "-x", "c", os.devnull, "-o", member)
        subprocess.run(["ar", "qcs", archive, member], check=True)
        return archive.read_bytes()


def _write_nvcc(top: Path) -> None:
    command = sys.executable, "-I", "-S", "-c", START_NVCC, str(resources.PACKAGE.parent), str(top)
    with layout.replacing(top / "bin" / "nvcc") as made:
        made.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
        made.chmod(made.stat().st_mode | 0o111)
    layout.copy(sources.IFACE / "tree" / "clublas_nvcc.h", top / "include" / "clublas_nvcc.h")


def _write_what_builds_expect(top: Path, lib: Path) -> None:
    for part in cuda.PARTS:  # a linker goes by a file's content
        _point(lib / f"lib{part}_static.a", f"lib{part}.so")
    empty = _empty_archive()
    for name in EMPTY_LIBRARIES:
        layout.write(lib / f"lib{name}.a", empty)
    (top / "nvvm" / "libdevice").mkdir(parents=True, exist_ok=True)  # CMake looks for it
    for name, folder in ("include", "include"), ("lib", lib.name):  # and Meson for these
        _point(top / "targets" / f"{platform.machine()}-linux" / name, f"../../{folder}")


def build(root: Path) -> None:
    """A program records the soname of what it links. That of libcublas.so is its path, so that the program needs no run
    path, and cannot find NVIDIA's library in its place."""
    libraries.build(root, tree=True)
    lib = layout.tree_libraries(root)
    with libraries.writing_to(root):
        for part in cuda.PARTS:
            place, objects = lib / f"lib{part}.so", [unit.folder() / "objects" / f"{part}.o"]
            if not _is_current(place):
                linker.link_entries(place, objects, cuda.USUAL.symbol_version, sources.TO_CORE_FROM_TREE, str(place))
        _write_what_builds_expect(lib.parent, lib)
        _write_nvcc(lib.parent)
