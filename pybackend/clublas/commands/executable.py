"""Reads from a program's ELF file whether a preloaded library would see its BLAS calls.

pyelftools would add 30 µs for each symbol to the start of every `clublas run`, and large programs have 100,000.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

from clublas.spec.table import offered_by

ELF_64_LITTLE = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<32xQQ8xH2xH")  # offsets, then counts, of the segments and the sections
SEGMENT = struct.Struct("<I52x")  # type
SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, its section of names
SYMBOL = struct.Struct("<I2xH16x")  # name, the section that defines it
INTERPRETER, ALL_SYMBOLS, DYNAMIC_SYMBOLS = 3, 2, 11
NAMES_FOR_XERBLA = [f"{letter}{name} ".encode() for letter in "SDCZ" for name in ("GEMM", "GEMV", "TRSM", "SYRK")]


class Linkage(Enum):
    DYNAMIC = "takes any BLAS from shared libraries"
    CLUBLAS = "is linked to blas mode already"
    SANITIZER_OPTIONS = "takes any BLAS from shared libraries, and gives AddressSanitizer options of its own"
    STATIC = "is linked statically, with any BLAS that it calls"
    STATIC_BLAS = "has BLAS routines linked in statically"


def _table(image: mmap.mmap, entry: struct.Struct, offset: int, size: int) -> Iterator[tuple[int, ...]]:
    return entry.iter_unpack(image[offset : offset + size])


def _read(image: mmap.mmap) -> Linkage:
    segments_at, sections_at, segment_count, section_count = HEADER.unpack_from(image)
    if (INTERPRETER,) not in _table(image, SEGMENT, segments_at, segment_count * SEGMENT.size):
        return Linkage.STATIC
    sections = list(_table(image, SECTION, sections_at, section_count * SECTION.size))
    blas = {form.format(routine.name).encode() for routine in offered_by("blas") for form in ("{}_", "cblas_{}")}
    names, has_own = {}, False
    for kind, offset, size, link in sections:
        if kind in (ALL_SYMBOLS, DYNAMIC_SYMBOLS):
            _, start, length, _ = sections[link]
            text = names[kind] = image[start : start + length]
            symbols = _table(image, SYMBOL, offset, size)
            has_own |= any(text[at : text.find(0, at)] in blas for at, section in symbols if section)
    imports = names.get(DYNAMIC_SYMBOLS, b"")  # the needed libraries' names are among these
    if b"libclublas_blas" in imports:
        return Linkage.CLUBLAS
    if ALL_SYMBOLS not in names and not re.search(rb"blas|lapack|mkl|blis|armpl|gemm_", imports):
        has_own |= any(image.find(name) >= 0 for name in NAMES_FOR_XERBLA)  # all that stripping leaves of a BLAS
    if has_own:
        return Linkage.STATIC_BLAS
    return Linkage.SANITIZER_OPTIONS if b"__asan_default_options" in imports else Linkage.DYNAMIC


def linkage(path: Path) -> Linkage:
    """A script, or a file that cannot be read, gets the benefit of the doubt."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            return _read(image) if image[: len(ELF_64_LITTLE)] == ELF_64_LITTLE else Linkage.DYNAMIC
    except (OSError, ValueError, IndexError, struct.error):
        return Linkage.DYNAMIC
