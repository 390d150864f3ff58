"""Makes a home or a prefix lead to the unit: symbolic links, and a record of the Python that serves it."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from clublas import settings, unit
from clublas.build import layout
from clublas.build.toolchain import VERSION

RUN_TIME_PACKAGES = (
    "clublas _cffi_backend cffi fypp numpy platformdirs pycparser pyopencl pytools siphash24 typing_extensions"
)


def _is_unit(root: Path) -> bool:
    return root.resolve() == unit.folder().resolve()


def link(root: Path, files: Iterable[Path]) -> None:
    """Puts a link to each of these files of the unit at the same place under `root`."""
    if _is_unit(root):
        return
    for file in files:
        place = root / file.relative_to(unit.folder())
        if not place.is_symlink() or place.readlink() != file:
            with layout.replacing(place) as made:
                made.symlink_to(file)


def _executable() -> Path:
    """The same whichever of its names this Python was started by."""
    versioned = Path(sys.executable).with_name(f"python{VERSION}")
    return versioned if versioned.exists() and versioned.samefile(sys.executable) else Path(sys.executable)


def _package_folders() -> list[Path]:
    """The entries of sys.path that the backend is imported from."""
    specs = [find_spec(name) for name in RUN_TIME_PACKAGES.split()]
    origins = [Path(spec.origin).absolute() for spec in specs if spec and spec.origin]
    roots = {origin.parents[1] if origin.stem == "__init__" else origin.parent for origin in origins}
    return list(dict.fromkeys(entry for entry in (Path(path).absolute() for path in sys.path) if entry in roots))


def _is_ordinary(executable: Path, folders: list[Path]) -> bool:
    """Whether the core would find these from its own real path."""
    top = (unit.folder() / "lib" / unit.CORE).resolve().parents[3]
    is_beside = executable.parent.resolve() / executable.name == top / "bin" / f"python{VERSION}"
    return is_beside and {folder.resolve() for folder in folders} == {top / f"lib/python{VERSION}/site-packages"}


def _write_record(root: Path, *paths: Path) -> None:
    place, record = root / "lib" / layout.RECORD, b"\0".join(map(os.fsencode, paths))
    if not place.exists() or place.read_bytes() != record:
        layout.write(place, record)


def record(root: Path) -> None:
    """The unit's own record serves a library that is loaded through a link from any other folder."""
    executable, folders = _executable(), _package_folders()
    if not _is_unit(root):
        _write_record(root, executable, settings.home(), *folders)
    with suppress(OSError):  # it may be read-only
        if _is_ordinary(executable, folders):
            (unit.folder() / "lib" / layout.RECORD).unlink()
        else:
            _write_record(unit.folder(), executable, settings.default_home(), *folders)
