"""Reads from a program's ELF file whether our libraries would see its BLAS and CUDA calls.

pyelftools would add 30 µs for each symbol to the start of every `clublas run`, and large programs have 100,000.
"""

import mmap
import re
import struct
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple, TypeVar

from clublas.api.cuda import static_runtime
from clublas.spec.table import offered_by

ELF_64_LITTLE = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<32xQQ8xH2xH")  # offsets, then counts, of the segments and the sections
SEGMENT = struct.Struct("<I52x")  # type
SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, its section of names
SYMBOL = struct.Struct("<I2xH16x")  # name, the section that defines it
INTERPRETER, ALL_SYMBOLS, DYNAMIC_SYMBOLS = 3, 2, 11
# Names for XERBLA are all that stripping leaves of a static library.
BLAS_TEXT = [f"{letter}{name} ".encode() for letter in "SDCZ" for name in ("GEMM", "TRSM", "SYRK")]
LAPACK_TEXT = [f"{letter}{name}".encode() for letter in "SDCZ" for name in ("GETRF2", "POTRF2", "GEQR2")]
CUDA_NAME = re.compile(rb"(?:__)?(?:cuda|cublas|cusolver)[A-Z]\w*")

Finding = TypeVar("Finding")


class Linkage(Enum):
    DYNAMIC = "takes any BLAS from shared libraries"
    CLUBLAS = "is linked to blas mode already"
    STATIC = "is linked statically, with any BLAS that it calls"
    STATIC_BLAS = "has BLAS routines linked in statically"
    STATIC_LAPACK = "has LAPACK's factorisations linked in statically"


class CudaUse(NamedTuple):
    imported: frozenset[str] = frozenset()
    defined: frozenset[str] = frozenset()
    has_runtimes_text: bool = False  # all that stripping leaves of a static runtime


class Symbols(NamedTuple):
    text: bytes = b""
    entries: bytes = b""

    def names(self, are_defined: bool) -> Iterator[bytes]:
        text, entries = self.text, SYMBOL.iter_unpack(self.entries)
        return (text[at : text.find(0, at)] for at, section in entries if bool(section) == are_defined)


def _table(image: mmap.mmap, entry: struct.Struct, offset: int, count: int) -> Iterator[tuple[int, ...]]:
    return entry.iter_unpack(image[offset : offset + count * entry.size])


def _symbols(image: mmap.mmap) -> dict[int, Symbols]:
    _, sections_at, _, count = HEADER.unpack_from(image)
    sections, tables = list(_table(image, SECTION, sections_at, count)), {}
    for kind, offset, size, link in sections:
        if kind in (ALL_SYMBOLS, DYNAMIC_SYMBOLS):
            _, start, length, _ = sections[link]
            tables[kind] = Symbols(image[start : start + length], image[offset : offset + size])
    return tables


def _linkage(image: mmap.mmap) -> Linkage:
    segments_at, _, count, _ = HEADER.unpack_from(image)
    if (INTERPRETER,) not in _table(image, SEGMENT, segments_at, count):
        return Linkage.STATIC
    tables = _symbols(image)
    imports = tables.get(DYNAMIC_SYMBOLS, Symbols()).text
    if b"libclublas_blas" in imports:
        return Linkage.CLUBLAS
    defined = {name for table in tables.values() for name in table.names(are_defined=True)}

    def holds(interface: str, if_dynamic: bytes, texts: list[bytes]) -> bool:
        if ALL_SYMBOLS not in tables and not re.search(if_dynamic, imports) and any(image.find(t) >= 0 for t in texts):
            return True
        gaining = (each for each in offered_by(interface) if each.level >= 3)  # no other is worth relinking for
        names = (form.format(routine.name) for routine in gaining for form in ("{}_", "cblas_{}"))
        return any(name.encode() in defined for name in names)

    if holds("blas", rb"blas|lapack|mkl|blis|armpl|gemm_", BLAS_TEXT):
        return Linkage.STATIC_BLAS
    if holds("lapack", rb"lapack|[sdcz](getrf|potrf|geqrf|gesv|posv)_", LAPACK_TEXT):
        return Linkage.STATIC_LAPACK
    return Linkage.DYNAMIC


def _cuda_use(image: mmap.mmap) -> CudaUse:
    def among(*tables: Symbols, are_defined: bool) -> frozenset[str]:
        names = (name for table in tables if CUDA_NAME.search(table.text) for name in table.names(are_defined))
        return frozenset(name.decode() for name in names if CUDA_NAME.fullmatch(name))

    tables = _symbols(image)
    dynamic = tables.get(DYNAMIC_SYMBOLS, Symbols())
    imported, defined = among(dynamic, are_defined=False), among(*tables.values(), are_defined=True)
    return CudaUse(imported, defined, static_runtime.is_in(image))


def _read(path: Path, examine: Callable[[mmap.mmap], Finding], otherwise: Finding) -> Finding:
    """A script, or a file that cannot be read, gets the benefit of the doubt."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            return examine(image) if image[: len(ELF_64_LITTLE)] == ELF_64_LITTLE else otherwise
    except (OSError, ValueError, IndexError, struct.error):
        return otherwise


def linkage(path: Path) -> Linkage:
    return _read(path, _linkage, Linkage.DYNAMIC)


def linking_text(path: Path) -> bytes:
    """The names of the libraries that it needs, and of the symbols that it imports and exports."""
    return _read(path, lambda image: _symbols(image).get(DYNAMIC_SYMBOLS, Symbols()).text, b"")


def cuda_use(path: Path) -> CudaUse:
    return _read(path, _cuda_use, CudaUse())
