"""Cells in the program's own memory."""

import ctypes
import mmap
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clublas.core.commands import Copy
from clublas.integers import greater


def host_array(address: int, size: int, rows: int, cols: int, step: int, ld: int) -> NDArray[Any]:
    """As an array indexed [column, row], of `size`-byte elements. Spacings count elements."""
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": f"<u{size}" if size in (1, 2, 4, 8) else f"|V{size}",
        "shape": (cols, rows),
        "strides": (ld * size, step * size),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def is_mapped(address: int) -> bool:
    """Whether the process has memory there."""
    return not ctypes.CDLL(None).msync(ctypes.c_void_p(address - address % mmap.PAGESIZE), 1, 0)


def _below(rows: int, cols: int, kl: int) -> int:
    """How many cells of a matrix have i - j > kl."""
    sides = (greater(0, rows - 1 - kl - less) for less in (0, rows, cols, rows + cols))
    whole, above, beyond, both = (side * (side + 1) // 2 for side in sides)
    return whole - above - beyond + both


class Cells(NamedTuple):
    """Those (i, j) of a matrix of `size`-byte elements with -ku <= i - j <= kl."""

    address: int
    step: int  # bytes from one row to the next
    pitch: int  # and from one column to the next
    size: int
    rows: int
    cols: int
    kl: int
    ku: int

    @staticmethod
    def whole(address: int, pitch: int, size: int, rows: int, cols: int) -> "Cells":
        return Cells(address, size, pitch, size, rows, cols, rows, cols)

    @property
    def bytes(self) -> int:
        outside = _below(self.rows, self.cols, self.kl) + _below(self.cols, self.rows, self.ku)
        return (self.rows * self.cols - outside) * self.size

    def copy(self, address: int, pitch: int, upload: bool) -> Any:
        """To or from pinned memory."""
        there = address, self.size, pitch
        return Copy(*there, *self) if upload else Copy(*self[:3], *there, *self[3:])

    def array(self) -> Any:
        return host_array(self.address, self.size, self.rows, self.cols, self.step // self.size, self.pitch // self.size)
