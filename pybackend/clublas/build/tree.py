"""The folder that stands in for NVIDIA's toolkit."""

import os
from pathlib import Path

from clublas import unit
from clublas.build import cuda, layout, libraries, linker, sources


def _is_current(library: Path) -> bool:
    content = library.read_bytes() if library.exists() else b""
    return unit.build_id().encode() in content and os.fsencode(library) in content


def build(root: Path) -> None:
    """A program records the soname of what it links. That of libcublas.so is its path, so that the program needs no run
    path, and cannot find NVIDIA's library in its place."""
    libraries.build(root, tree=True)
    for part in cuda.PARTS:
        place, objects = layout.tree_libraries(root) / f"lib{part}.so", [unit.folder() / "objects" / f"{part}.o"]
        if not _is_current(place):
            with libraries.writing_to(root):
                linker.link_entries(place, objects, cuda.USUAL.symbol_version, sources.TO_CORE_FROM_TREE, str(place))
