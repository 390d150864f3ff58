"""A call's alpha, beta or sine, as the caller's bits. They may be symbolic, so that one plan serves any value."""

import struct
from typing import Any

from clublas.precision import Precision


def _bits(value: float, precision: Precision) -> int:
    layouts = ("d", "q") if precision.is_double else ("f", "I")
    word: int = struct.unpack(layouts[1], struct.pack(layouts[0], value))[0]
    return word


class Scalar:
    """Operations take it for a number, and may compare it with a constant, negate it and conjugate it."""

    __slots__ = ("_precision", "_sign", "parts")

    def __init__(self, precision: Precision, real: int, imaginary: int = 0) -> None:
        self._precision, self.parts = precision, (real, imaginary)
        self._sign = -(1 << 63) if precision.is_double else 1 << 31

    @property
    def is_complex(self) -> bool:
        return self._precision.is_complex

    def __eq__(self, constant: Any) -> bool:
        real, imaginary = self.parts
        difference = real ^ _bits(constant, self._precision) if constant else real & ~self._sign
        return (difference | imaginary & ~self._sign) == 0

    def __lt__(self, zero: Any) -> bool:
        """Only with 0."""
        real = self.parts[0]
        return bool(real & self._sign) and 0 < real & ~self._sign <= _bits(float("inf"), self._precision)

    def __neg__(self) -> "Scalar":
        return Scalar(self._precision, self.parts[0] ^ self._sign, self.parts[1]).conjugate()

    def conjugate(self) -> "Scalar":
        return Scalar(self._precision, self.parts[0], self.parts[1] ^ self._sign) if self.is_complex else self


def is_complex(number: Any) -> bool:
    return isinstance(number, Scalar) and number.is_complex


def words_of(number: Any, precision: Precision) -> tuple[int, int]:
    """Of a Scalar, or of an operation's own constant."""
    if isinstance(number, Scalar):
        return number.parts
    return _bits(number.real, precision), _bits(number.imag, precision)
