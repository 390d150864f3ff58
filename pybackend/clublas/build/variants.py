"""The libraries that can be asked for: one per mode and convention."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from clublas.errors import SetupError
from clublas.resources import read_table

MODES = ("device", "thunking", "blas", "clblas", "clblast", "cuda")
OPENCL_LIBRARIES = {"clblas": ("clBLAS", 2), "clblast": ("clblast", 1)}


def manglings() -> dict[str, Any]:
    return read_table("symbol_maps", "manglings.toml")


@dataclass(frozen=True)
class Variant:
    mode: str = "device"
    abi: str = "gfortran"
    integer_bytes: int = 4
    pointer_bytes: int = 8

    def __post_init__(self) -> None:
        if self.takes_opencl_buffers and self._departures:
            raise SetupError(
                f"--mode {self.mode} has one convention; leave out --abi, --integer-bytes and --pointer-bytes"
            )
        if self.mode == "blas" and self.pointer_bytes == 4:
            raise SetupError("--mode blas has no device pointers; leave out --pointer-bytes")
        if self.mode == "cuda" and self.pointer_bytes == 4:
            raise SetupError("--mode cuda has C's pointers; leave out --pointer-bytes")

    @property
    def _departures(self) -> list[str]:
        departs = {self.abi: self.abi != "gfortran", "i8": self.integer_bytes == 8, "p4": self.pointer_bytes == 4}
        return [word for word, does in departs.items() if does]

    @property
    def name(self) -> str:
        return "_".join([self.mode, *self._departures])

    @property
    def library(self) -> str:
        """As in -l."""
        return OPENCL_LIBRARIES[self.mode][0] if self.takes_opencl_buffers else f"clublas_{self.name}"

    @property
    def soname(self) -> str:
        return f"lib{self.library}.so.{OPENCL_LIBRARIES.get(self.mode, ('', 1))[1]}"

    @property
    def symbol_version(self) -> str | None:
        """The cublas_* variants share their names, so only a version keeps two in one process apart."""
        return f"CLUBLAS_{self.name.upper()}" if self.mode in ("device", "thunking", "cuda") else None

    @property
    def takes_opencl_buffers(self) -> bool:
        return self.mode in OPENCL_LIBRARIES

    @property
    def module_source(self) -> str | None:
        """The file of its Fortran module, in its include folder."""
        return f"clublas_{self.mode}.f90" if self.symbol_version else None

    @property
    def results(self) -> dict[str, bool]:
        return dict(manglings()["abi"][self.abi])

    def spellings(self, symbol: str) -> list[tuple[str, dict[str, bool]]]:
        """Each exported form of a name, with its way of returning results."""
        return [
            (row["pattern"].format(lower=symbol, upper=symbol.upper()), manglings()["abi"][row.get("abi", self.abi)])
            for row in manglings()["spelling"]
        ]

    @staticmethod
    def every() -> Iterator["Variant"]:
        for options in product(MODES, manglings()["abi"], (4, 8), (8, 4)):
            with suppress(SetupError):
                yield Variant(*options)
