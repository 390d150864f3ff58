"""Turns a request's words into checked values and views. The table is read once per routine."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clublas.api.protocol import Arrays, Head
from clublas.errors import Failure, Status
from clublas.integers import fixed, greater, lesser
from clublas.plans import staging
from clublas.plans.plan import Plan
from clublas.precision import record
from clublas.scalar import Scalar
from clublas.spec.table import LESSER, Argument, Extent, Routine
from clublas.view import HERMITIAN, SYMMETRIC, UNIT, View

Values = dict[str, Any]
LARGEST_ORDER = 2_000_000_000
FARTHEST = 1 << 58  # elements; keeps every address in range of the kernels' arithmetic
FLAGS = {"general": 0, "triangular": 0, "symmetric": SYMMETRIC, "hermitian": HERMITIAN}
FIRST_LETTERS = {"side": "L"}  # N for the others
LETTERS = [chr(code).upper() if code < 128 else "?" for code in range(256)]


class Operand(NamedTuple):
    """An array argument. `view` is as stored, and has no data yet; `span` counts the elements that it reaches over."""

    argument: Argument
    view: View
    span: int
    handle: int
    offset: int
    is_read: bool

    @property
    def end(self) -> int:
        """The address after its last element."""
        return self.handle + self.span * self.view.precision.size

    def packing(self) -> staging.Packing:
        if self.argument.storage not in ("full", "band", "vector") or self.view.batch > 1:
            return staging.packed_run(self.view, self.handle, self.span)
        packers = {"full": staging.packed_matrix, "band": staging.packed_band, "vector": staging.packed_vector}
        return packers[self.argument.storage](self.view, self.handle)


class Number(Scalar):
    """A real one that a row's rules may compare with another."""

    @property
    def _rank(self) -> int:
        magnitude = self.parts[0] & ~self._sign
        return -magnitude if self.parts[0] & self._sign else magnitude

    def __lt__(self, other: "Number") -> bool:
        return self._rank < other._rank


def illegal(argument: Argument, value: object, rule: str) -> Failure:
    given = argument.name if isinstance(value, Number) else f"{argument.name} = {value}"
    message = f"parameter {argument.position} ({given}) is illegal: it must be {rule}"
    return Failure(Status.INVALID_VALUE, message, argument.position)


def extent(size: Extent, values: Values) -> int:
    if size.option == LESSER:
        return lesser(values[size.first], values[size.second])
    is_first = size.option is None or values[size.option] == FIRST_LETTERS.get(size.option, "N")
    name = size.first if is_first else size.second
    return int(name) if name.isdecimal() else greater(0, values[name])


def derive(routine: Routine, values: Values) -> None:
    """Adds the row's further sizes."""
    values["is_complex"] = routine.precision.is_complex
    for name, formula in routine.sizes:
        values[name] = formula(values)


def host_numbers(address: int, dtype: str, count: int) -> Any:
    return np.frombuffer(ctypes.string_at(address, count * np.dtype(dtype).itemsize), dtype)


def _check_of_rule(argument: Argument) -> Callable[[Any, Values], str | None] | None:
    rule = argument.rule
    return (lambda _, values: None if rule(values) else f"such that {rule.text}") if rule else None


class Decoder:
    def __init__(self, routine: Routine, head: Head) -> None:
        self.routine, self.head = routine, head
        self.is_row_major = head.layout == "R"
        self.is_strict = head.arrays == Arrays.BUFFERS  # clBLAS and CLBlast refuse empty sizes and zero increments
        self.is_on_handle = head.arrays == Arrays.CUDA_POINTERS  # so scalars come by address, and strides have any sign
        self.departure = routine.on_handle if self.is_on_handle else None
        self.is_listed = "alphas" in routine
        self.arrays = [argument for argument in routine.arguments if argument.kind == "array"]
        self.arrays += routine.overlays
        self._starts, start = [], 0  # each argument's first word
        for argument in routine.arguments:
            self._starts.append((argument, start))
            start += 2 if argument.kind in ("scalar", "array", "small") else 1
        checked = [argument for argument in routine.arguments if routine.level and argument.is_checked]
        checks = ((it, check) for it in checked for check in (self._check_for(it), _check_of_rule(it)))
        self._checks = [(argument, check) for argument, check in checks if check]

    def _check_for(self, argument: Argument) -> Callable[[Any, Values], str | None] | None:
        """A function that gives the rule that a value breaks."""
        kind, level = argument.kind, self.routine.level
        if kind == "option":
            return lambda value, _: None if value in argument.letters else f"one of {', '.join(argument.letters)}"
        if bound := argument.at_most:
            return lambda value, values: None if (top := extent(bound, values)) >= value >= 0 else f"from 0 to {top}"
        if kind == "size" and (level > 1 or self.is_strict):
            least, most = (
                int(self.is_strict and argument.name not in ("k", "kl", "ku")),
                LARGEST_ORDER if level > 1 else FARTHEST,
            )
            return lambda value, _: None if least <= value <= most else f"from {least} to {most}"
        if kind == "increment" and self.departure == "empty_unchecked":
            vector = self.routine[argument.name[3:]]
            is_read = vector.intent == "in"
            return lambda value, values: (
                None if value or is_read or extent(vector.shape[0], values) == 1 else "non-zero"
            )
        if kind == "increment" and (level > 1 or self.is_strict):
            return lambda value, _: None if value else "non-zero"
        if kind == "leading":
            array = self.routine[argument.name[2:]]
            return lambda value, values: None if value >= (ld := self._least_ld(array, values)) else f"at least {ld}"
        if kind == "stride":
            strided = self.routine[argument.name[6:]]
            is_output = strided.intent != "in"
            if strided.optional:
                rows = strided.shape[0]
                return lambda value, values: (
                    "non-zero" if not value and values["batch"] > 1 and extent(rows, values) else None
                )
            if self.is_on_handle:
                return lambda value, values: None if value or not is_output or values["batch"] <= 1 else "non-zero"
            return lambda value, values: None if value >= int(is_output and values["batch"] > 1) else "positive"
        return None

    def _least_ld(self, array: Argument, values: Values) -> int:
        if array.storage == "band":
            return greater(1, 1 + (values["k"] if "k" in values else values["kl"] + values["ku"]))
        return greater(int(self.departure != "empty_any_ld"), extent(array.shape[self.is_row_major], values))

    def has_wide_integer(self, words: Sequence[int]) -> bool:
        kinds = ("size", "leading", "increment")
        return any(argument.kind in kinds and not -(1 << 31) <= words[at] < 1 << 31 for argument, at in self._starts)

    def word(self, words: Sequence[int], name: str) -> int:
        """The first of an argument's, unchecked."""
        return next(words[at] for argument, at in self._starts if argument.name == name)

    def values(self, words: Sequence[int]) -> Values:
        """The arguments by name. The first illegal one is refused, as netlib's routines do."""
        return self._checked(words, self._checks)

    def sizes(self, words: Sequence[int]) -> Values:
        """The same, but only sizes and options are judged."""
        return self._checked(words, [check for check in self._checks if check[0].kind in ("size", "option")])

    def _checked(self, words: Sequence[int], checks: Sequence[tuple[Argument, Any]]) -> Values:
        values: Values = {}
        for argument, at in self._starts:
            name, kind, word = argument.name, argument.kind, words[at]
            if kind == "option":
                values[name] = LETTERS[fixed(word & 0xFF)]
            elif kind == "scalar" and not self.is_on_handle:
                values[name] = Scalar(argument.precision, word, words[at + 1] if argument.precision.is_complex else 0)
            else:
                values[name] = Number(argument.precision, word) if kind == "number" else word
            if kind in ("array", "small"):
                values[f"{name}.offset"] = words[at + 1]
        derive(self.routine, values)
        for argument, check in checks:
            if rule := check(value := values[argument.name], values):
                raise illegal(argument, value if isinstance(value, Number) else repr(value), rule)
        return values

    def operand(self, array: Argument, values: Values, plan: Plan) -> Operand:
        """For an array of integers, `values` has their width, as index_bytes or info_bytes."""
        name = array.over or array.name
        precision = record(values[f"{array.holds}_bytes"]) if array.holds else array.precision
        if array.storage in ("vector", "adjacent"):
            n, step = extent(array.shape[0], values), values.get(f"inc{name}", 1)
            if step <= 0 and (array.forward or self.departure == "forward"):
                n = 0
            if n <= 1:
                step = 1
            span = n and (n - 1) * abs(step) + 1
            place: tuple[int, ...] = (span - 1 if step < 0 else 0, n, 1, step, 0, 0, 0, n, 1, 0)
        else:
            place, span = self._matrix(array, values)
        stride = values.get(f"stride{name}", span if array.storage == "adjacent" else 0)
        batch = values.get("batch", 1)
        offset, offsets = values[f"{name}.offset"], None
        if self.is_listed:
            plan.decline()
            if not offset:
                raise Failure(Status.INVALID_VALUE, f"the offsets of {name} are a null pointer")
            offset, offsets = 0, host_numbers(offset, "uint64", batch)
            span += int(offsets.max())
        handle, reach = values[name], (batch - 1) * stride
        if self.is_on_handle and stride < 0:  # the last member has the lowest address
            handle, place, reach = handle + reach * precision.size, (place[0] - reach, *place[1:]), -reach
        view = tuple.__new__(View, (*place, stride, precision, plan, None, batch, offsets))
        is_overwritten = values.get("beta") == 0 and not self.routine.result
        is_read = array.intent == "in" or (array.intent == "inout" and not is_overwritten)
        return Operand(array, view, span and batch and span + reach, handle, offset, is_read)

    def _matrix(self, array: Argument, values: Values) -> tuple[tuple[int, ...], int]:
        """The first ten fields of its view, and its span. A row-major matrix is its transpose stored by columns."""
        m, n = extent(array.shape[0], values), extent(array.shape[1], values)
        if array.pivoted:
            m = values.get("reach", m)
        flags = FLAGS[array.structure] | UNIT * (values.get("diag") == "U" and array.structure == "triangular")
        if array.structure == "general":
            kl, ku = (values["kl"], values["ku"]) if array.storage == "band" else (m, n)
        else:
            width = values["k"] if array.storage == "band" else n
            kl, ku = (width, 0) if values["uplo"] == "L" else (0, width)
        if self.is_row_major:
            m, n, kl, ku = n, m, ku, kl
        if array.storage == "packed":
            offset, cs, qc, span = 0, 0 if ku else n, 1 if ku else -1, n * (n + 1) // 2
        elif array.storage == "band":
            ld, last = values[f"ld{array.name}"], lesser(n - 1, m - 1 + ku)
            offset, cs, qc, span = ku, ld - 1, 0, last * (ld - 1) + ku + lesser(m - 1, last + kl) + 1
        else:
            offset, cs, qc = 0, values[f"ld{array.over or array.name}"], 0
            span = (n - 1) * cs + m
        if self.is_row_major:
            return (offset, n, m, cs, 1, qc, 0, ku, kl, flags), m and n and span
        return (offset, m, n, 1, cs, 0, qc, kl, ku, flags), m and n and span
