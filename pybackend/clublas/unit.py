"""The package's compiled C: where it is, and the id of the sources that it was built from.

A wheel brings it along, in share/clublas. A checkout keeps it in its build folder, and compiles it on demand.
"""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from clublas import resources
from clublas.errors import SetupError

CORE = "libclublas_core.so"
ID_FILE = "build-id"  # a wheel has one in the package, and one beside the C


@cache
def is_editable() -> bool:
    return not (resources.PACKAGE / ID_FILE).exists()


def generators() -> list[Path]:
    """The tables, and the Python that turns them into C."""
    tables = resources.folder("symbol_maps").glob("*.toml")
    return [*tables, *resources.PACKAGE.glob("build/*.py"), *resources.PACKAGE.glob("spec/*.py")]


def digest(files: Iterable[Path], *words: str) -> str:
    import hashlib  # a wheel's programs start without it

    parts = [*(path.read_bytes() for path in sorted(files)), *(ascii(word).encode() for word in words)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


@cache
def build_id() -> str:
    if not is_editable():
        return (resources.PACKAGE / ID_FILE).read_text(encoding="ascii")
    sources = (
        path for path in resources.folder("fortran_iface").rglob("*") if path.suffix in (".c", ".h", ".fypp", ".py")
    )
    return digest([*sources, *generators()])


def require_same_build(cores_id: str) -> None:
    if cores_id != build_id():
        raise SetupError(f"the libraries are from another build than {resources.PACKAGE}; run its `clublas flags`")


def built_from(root: Path) -> str | None:
    """The build id of the C in a folder, if it has any."""
    try:
        return (root / ID_FILE).read_text(encoding="ascii")
    except OSError:
        return None


def workshop() -> Path:
    """Where a checkout builds for this version of Python."""
    return resources.folder("fortran_iface").parent / "build" / sys.implementation.cache_tag


@cache
def folder() -> Path:
    """pip puts share/ beside the package under --target, and otherwise at the top of the environment."""
    if is_editable():
        return workshop() / "unit"
    for parent in resources.PACKAGE.parents:
        if built_from(parent / "share" / "clublas") == build_id():
            return parent / "share" / "clublas"
    raise SetupError(f"the share/clublas that was installed with {resources.PACKAGE} is gone; reinstall clublas")
