"""The four BLAS precisions."""

from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True, eq=False, slots=True)
class Precision:
    letter: str
    size: int
    is_complex: bool
    is_double: bool
    dtype: str

    @property
    def real(self) -> "Precision":
        return PRECISIONS["d" if self.is_double else "s"]

    @property
    def c_real(self) -> str:
        return "double" if self.is_double else "float"


PRECISIONS = {
    "s": Precision("s", 4, False, False, "float32"),
    "d": Precision("d", 8, False, True, "float64"),
    "c": Precision("c", 8, True, False, "complex64"),
    "z": Precision("z", 16, True, True, "complex128"),
}


@cache
def record(size: int) -> Precision:
    """The element type of workspace that holds a kernel's own structs or integers."""
    return Precision("", size, False, False, f"V{size}")
