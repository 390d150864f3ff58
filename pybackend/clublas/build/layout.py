"""The names of what is built, and its places under a root: the unit's folder, a home or a prefix."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clublas.build.variants import Variant

BRIDGE = "libclublas_python.so"
LOADER = "libclublas_loader.so"  # fortran_iface/connect.c says why
REDIRECT = "libclublas_redirect.so"
RECORD = "clublas-environment"  # read by fortran_iface/core/environment.c


def include_folder(root: Path, variant: Variant) -> Path:
    return root / "include" / "clublas" / variant.name


def link_name(root: Path, variant: Variant) -> Path:
    """The file that -l finds."""
    return root / "lib" / f"lib{variant.library}.so"


def variants_in(root: Path) -> list[Variant]:
    return [variant for variant in Variant.every() if link_name(root, variant).exists()]


def tree_libraries(root: Path) -> Path:
    """It is apart from lib/, which is on every mode's run path."""
    return root / "cuda" / "lib64"


@contextmanager
def replacing(place: Path) -> Iterator[Path]:
    """A path at which to make a file, which then takes `place` in one step, since other processes may be using it."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as scratch:
        yield Path(scratch, place.name)
        os.replace(Path(scratch, place.name), place)


def copy(source: Path, place: Path) -> None:
    with replacing(place) as made:
        shutil.copy(source, made)


def write(place: Path, content: bytes) -> None:
    with replacing(place) as made:
        made.write_bytes(content)
