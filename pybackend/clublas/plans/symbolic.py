"""Integers that remember how they were made from a request's words.

A Symbol has its value in the call at hand, so code runs on it as usual, and each comparison leaves a guard in the
trace. It cannot become a plain integer unnoticed: it has no hash, index or float.
"""

from collections.abc import Callable, Sequence
from ctypes import c_int64
from operator import add, and_, floordiv, mod, mul, or_, sub, xor
from typing import Any

from clublas.core.format import Op


def value_of(number: Any) -> Any:
    """With no guard, so only for carrying out the call at hand, and for messages."""
    return number.value if type(number) is Symbol else number


def _arithmetic(
    op: Any, function: Callable[[int, int], int], neutral: int | None = None, zeroing: int | None = None
) -> Any:
    def method(self: "Symbol", other: Any) -> Any:
        if type(other) is Symbol:
            return self.trace.symbol(op, self, other, function(self.value, other.value))
        if other == neutral:
            return self
        return 0 if other == zeroing else self.trace.symbol(op, self, other, function(self.value, other))

    return method


def _reflected(name: str) -> Any:
    return lambda self, other: getattr(self.trace.constant(other), name)(self)


class Symbol:
    __slots__ = ("a", "b", "op", "register", "trace", "value")

    def __init__(self, trace: "Trace", op: Any, a: "Symbol | None", b: "Symbol | int", value: Any) -> None:
        self.trace, self.op, self.a, self.b, self.value = trace, op, a, b, value
        self.register: int | None = None

    __add__ = __radd__ = _arithmetic(Op.ADD, add, 0)
    __sub__ = _arithmetic(Op.SUBTRACT, sub, 0)
    __mul__ = __rmul__ = _arithmetic(Op.MULTIPLY, mul, 1, 0)
    __floordiv__ = _arithmetic(Op.DIVIDE, floordiv, 1)
    __mod__ = _arithmetic(Op.MODULO, mod, None, 1)
    __and__ = __rand__ = _arithmetic(Op.AND, and_, -1, 0)
    __or__ = __ror__ = _arithmetic(Op.OR, or_, 0)
    __xor__ = __rxor__ = _arithmetic(Op.XOR, xor, 0)
    lesser, greater = _arithmetic(Op.LESSER, min), _arithmetic(Op.GREATER, max)
    __rsub__, __rfloordiv__, __rmod__ = _reflected("__sub__"), _reflected("__floordiv__"), _reflected("__mod__")

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return self.greater(-self)

    def bit_length(self) -> Any:
        return self.trace.symbol(Op.BIT_LENGTH, self, 0, self.value.bit_length())

    def __rlshift__(self, other: int) -> Any:
        return self.trace.symbol(Op.POWER_OF_TWO, self, 0, 1 << self.value) * other

    def __eq__(self, other: Any) -> bool:
        holds: bool = self.value == value_of(other)
        self.trace.guard(Op.EQUAL if holds else Op.UNEQUAL, self, other)
        return holds

    def __lt__(self, other: Any) -> bool:
        holds: bool = self.value < value_of(other)
        self.trace.guard(Op.LESS if holds else Op.AT_LEAST, self, other)
        return holds

    def __gt__(self, other: Any) -> bool:
        return other < self if type(other) is Symbol else not self < other + 1

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __bool__(self) -> bool:
        return self != 0

    def fixed(self) -> Any:
        self.trace.guard(Op.EQUAL, self, self.value)
        return self.value

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)

    def __repr__(self) -> str:
        return repr(self.value)


class Trace:
    """A symbol becomes an instruction only when a guard or a command needs it. So calls that take the same path
    have the same instructions up to the first guard on which they differ, and the core keeps their plans as a tree.
    """

    def __init__(self, words: Sequence[int]) -> None:
        self.values = words
        self.instructions: list[tuple[int, int, int]] = []
        self._symbols: dict[tuple[Any, int, int, bool], Symbol] = {}
        self.words: list[Any] = [Symbol(self, Op.WORD, None, index, word) for index, word in enumerate(words)]

    def symbol(self, op: Any, a: Symbol | None, b: Any, value: Any) -> Symbol:
        """The same one for the same expression."""
        key = (op, id(a), id(b), False) if type(b) is Symbol else (op, id(a), b, True)
        known = self._symbols.get(key)
        if known is None:
            known = self._symbols[key] = Symbol(self, op, a, b, value)
        return known

    def constant(self, number: Any) -> Symbol:
        return number if type(number) is Symbol else self.symbol(Op.CONSTANT, None, number, number)

    @property
    def size(self) -> int:
        return len(self._symbols)

    def register(self, symbol: Symbol) -> int:
        """Makes instructions of it and of what it needs, which may be a chain too long for recursion."""
        waiting = [symbol]
        while symbol.register is None:
            last = waiting[-1]
            a, b = last.a, last.b
            needed = [operand for operand in (a, b) if isinstance(operand, Symbol) and operand.register is None]
            if needed:
                waiting.append(needed[0])
                continue
            op, second = (last.op, b.register or 0) if isinstance(b, Symbol) else (last.op | Op.IMMEDIATE, b)
            waiting.pop().register = len(self.instructions)
            self.instructions.append((op, 0 if a is None else a.register or 0, second))
        return symbol.register

    def guard(self, op: Any, a: Symbol, b: Any) -> None:
        if a is not b:
            self.register(self.symbol(op, a, b, None))

    def look_up(self, op: Any, a: Any, b: Any, value: Any) -> Any:
        """What the core finds for itself at each replay, and Python has found to be `value` now."""
        symbol = self.symbol(op, self.constant(a), b, value)
        self.register(symbol)
        return symbol

    def watched(self, address: int, index: int) -> Any:
        """A word that may change between planning and running, even in a plan that is not kept."""
        return self.look_up(Op.FIELD, address, index, c_int64.from_address(value_of(address) + 8 * index).value)
