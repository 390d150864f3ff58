"""Floating-point numbers on the host, as bits that may be symbolic, so that a plan can make a rotation."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from clublas.core.commands import Store
from clublas.integers import greater, lesser
from clublas.plans.plan import Plan
from clublas.plans.symbolic import Symbol, value_of
from clublas.core.format import Op
from clublas.precision import Precision

SIGN, EXPONENT, LEAST_NORMAL = -(1 << 63), 0x7FF << 52, 1 << 52


def _bits(number: float) -> int:
    word: int = struct.unpack("q", struct.pack("d", number))[0]
    return word


def _number(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


MEANINGS: dict[Any, Callable[[int, int], Any]] = {
    Op.REAL_ADD: lambda a, b: _bits(_number(a) + _number(b)),
    Op.REAL_MULTIPLY: lambda a, b: _bits(_number(a) * _number(b)),
    Op.REAL_DIVIDE: lambda a, b: _bits(_number(a) / _number(b)),
    Op.REAL_ROOT: lambda a, _: _bits(np.sqrt(_number(a))),
    Op.REAL_LESS: lambda a, b: int(_number(a) < _number(b)),
    Op.TO_SINGLE: lambda a, _: int(np.float32(_number(a)).view(np.uint32)),
    Op.FROM_INTEGER: lambda a, _: _bits(a),
    Op.TO_DOUBLE: lambda a, _: _bits(np.float64(np.uint32(a).view(np.float32))),
}


def _apply(op: Any, a: Any, b: Any = 0) -> Any:
    with np.errstate(all="ignore"):
        value = MEANINGS[op](value_of(a), value_of(b))
    trace = next((operand.trace for operand in (a, b) if type(operand) is Symbol), None)
    return trace.symbol(op, trace.constant(a), b, value) if trace else value


class Real:
    """A double. If `is_single`, each result is rounded as in single precision."""

    __slots__ = ("bits", "is_single")

    def __init__(self, bits: int, is_single: bool = False) -> None:
        self.bits, self.is_single = bits, is_single

    @staticmethod
    def of(integer: int) -> "Real":
        return Real(_apply(Op.FROM_INTEGER, integer))

    @property
    def single_bits(self) -> int:
        bits: int = _apply(Op.TO_SINGLE, self.bits)
        return bits

    def _result(self, op: Any, a: "Real | float", b: "Real | float" = 0) -> "Real":
        return self.rounding(Real(_apply(op, real(a).bits, real(b).bits)))

    def rounding(self, other: "Real") -> "Real":
        """`other` in this number's precision."""
        bits = other.bits
        return Real(_apply(Op.TO_DOUBLE, _apply(Op.TO_SINGLE, bits)) if self.is_single else bits, self.is_single)

    def __add__(self, other: "Real | float") -> "Real":
        return self._result(Op.REAL_ADD, self, other)

    def __sub__(self, other: "Real") -> "Real":
        return self + -other

    def __mul__(self, other: "Real | float") -> "Real":
        return self._result(Op.REAL_MULTIPLY, self, other)

    def __truediv__(self, other: "Real | float") -> "Real":
        return self._result(Op.REAL_DIVIDE, self, other)

    def __rtruediv__(self, other: float) -> "Real":
        return self._result(Op.REAL_DIVIDE, other, self)

    def __neg__(self) -> "Real":
        return Real(self.bits ^ SIGN, self.is_single)

    def __abs__(self) -> "Real":
        return Real(self.bits & ~SIGN, self.is_single)

    def __lt__(self, other: "Real | float") -> bool:
        return bool(_apply(Op.REAL_LESS, self.bits, real(other).bits))

    def __gt__(self, other: "Real | float") -> bool:
        return real(other) < self

    def __bool__(self) -> bool:
        """Whether it is not zero."""
        return bool(self.bits & ~SIGN)

    @property
    def is_finite(self) -> bool:
        return self.bits & EXPONENT != EXPONENT

    @property
    def widened(self) -> "Real":
        return Real(self.bits)

    def root(self) -> "Real":
        return self._result(Op.REAL_ROOT, self)

    def with_sign_of(self, other: "Real") -> "Real":
        return Real(self.bits & ~SIGN | other.bits & SIGN, self.is_single)


def real(number: Real | float) -> Real:
    return number if isinstance(number, Real) else Real(_bits(number))


def unit_of(a: Real, b: Real) -> Real:
    """A power of two near the larger. Dividing by it is exact, and keeps squares in range."""
    exponent = greater(a.bits & EXPONENT, b.bits & EXPONENT)
    return Real(lesser(greater(exponent, LEAST_NORMAL), EXPONENT - LEAST_NORMAL))


class Reals:
    """An array in the caller's memory. A complex element is two. Reads see it as it was before the call."""

    def __init__(self, plan: Plan, address: int, precision: Precision) -> None:
        self._plan, self._address, self._size = plan, address, precision.real.size

    def __getitem__(self, index: int) -> Real:
        word = self._plan.load(self._address + index * self._size, self._size)
        return Real(word) if self._size == 8 else Real(_apply(Op.TO_DOUBLE, word), is_single=True)

    def __setitem__(self, index: int, number: Real | float) -> None:
        word = real(number).bits if self._size == 8 else real(number).single_bits
        self._plan.commands.append(Store(self._address + index * self._size, self._size, word))
