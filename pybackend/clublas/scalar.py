"""A call's alpha, beta or sine: the caller's bits, or where they are. Either may be symbolic."""

import struct
from typing import Any

from clublas.precision import Precision
from clublas.view import CONJUGATE, View

NEGATED = 2  # beside CONJUGATE, in the changes to a Place


def _bits(value: float, precision: Precision) -> int:
    layouts = ("d", "q") if precision.is_double else ("f", "I")
    word: int = struct.unpack(layouts[1], struct.pack(layouts[0], value))[0]
    return word


class Scalar:
    """Operations take it for a number, and may compare it with a constant, negate it and conjugate it."""

    __slots__ = ("_sign", "parts", "precision")

    def __init__(self, precision: Precision, real: int, imaginary: int = 0) -> None:
        self.precision, self.parts = precision, (real, imaginary)
        self._sign = -(1 << 63) if precision.is_double else 1 << 31

    @property
    def is_complex(self) -> bool:
        return self.precision.is_complex

    def __eq__(self, constant: Any) -> bool:
        real, imaginary = self.parts
        difference = real ^ _bits(constant, self.precision) if constant else real & ~self._sign
        return (difference | imaginary & ~self._sign) == 0

    def __lt__(self, zero: Any) -> bool:
        """Only with 0."""
        real = self.parts[0]
        return bool(real & self._sign) and 0 < real & ~self._sign <= _bits(float("inf"), self.precision)

    def __neg__(self) -> "Scalar":
        return Scalar(self.precision, self.parts[0] ^ self._sign, self.parts[1]).conjugate()

    def conjugate(self) -> "Scalar":
        return Scalar(self.precision, self.parts[0], self.parts[1] ^ self._sign) if self.is_complex else self


class Place:
    """A scalar in device memory. The host cannot see it, so it equals no constant, and kernels apply the zero rules."""

    def __init__(self, cell: View, changes: int = 0) -> None:
        self.cell, self.changes = cell, changes
        self.is_complex = cell.precision.is_complex

    def __neg__(self) -> "Place":
        return Place(self.cell, self.changes ^ NEGATED)

    def conjugate(self) -> "Place":
        return Place(self.cell, self.changes ^ CONJUGATE)


def is_placed(number: Any) -> bool:
    return isinstance(number, Place)


def is_complex(number: Any) -> bool:
    return isinstance(number, Scalar | Place) and number.is_complex


def words_of(number: Any, precision: Precision) -> tuple[int, int]:
    """Of a Scalar, a Place, or an operation's own constant."""
    if isinstance(number, Place):
        return number.cell.offset, number.changes
    if isinstance(number, Scalar):
        return number.parts
    return _bits(number.real, precision), _bits(number.imag, precision)
