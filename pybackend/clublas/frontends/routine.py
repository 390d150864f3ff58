"""One BLAS call, whatever its arrays are: decode, bind the operands, run the operation."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clublas.errors import Failure, Status
from clublas.frontends.decode import Decoder, Operand, Values, host_numbers
from clublas.frontends.protocol import Arrays, Head
from clublas.frontends.replay import Replayer
from clublas.operations import level1, level2, level3, queued_rotations, rotations
from clublas.precision import PRECISIONS
from clublas.runtime.lane import Lane
from clublas.spec.table import Argument, Routine
from clublas.view import View


class Space(Protocol):
    """Where one call's arrays are."""

    @property
    def lane(self) -> Lane: ...

    def bind(self, operands: list[Operand]) -> list[View]:
        """The operands' views, with their data."""

    def small(self, argument: Argument, handle: int, offset: int) -> NDArray[Any] | View:
        """The few numbers that describe a rotation."""

    def result(self, routine: Routine) -> View:
        """Where a function's value goes."""

    def complete(self) -> None:
        """Called once the operation is queued."""


class Call:
    """A routine as one kind of caller calls it."""

    def __init__(self, routine: Routine, head: Head) -> None:
        self.routine, self.decoder = routine, Decoder(routine, head)
        modules = (queued_rotations,) * (head.arrays == Arrays.BUFFERS) + (level1, level2, level3, rotations)
        self._operation: Callable[..., None] = next(
            getattr(module, routine.operation) for module in modules if hasattr(module, routine.operation)
        )
        passed = ("scalar", "scalars", "array", "small")
        self._passed = [a for a in routine.arguments if a.kind in passed or a.name == "side"]
        self._needs_fp64 = routine.precision.is_double or routine.operation.endswith("dsdot")
        reads_host = head.arrays >= Arrays.THUNKED or any(a.kind in ("small", "scalars") for a in routine.arguments)
        self.replayer = None if reads_host else Replayer(self.decoder)
        self.result_size = (routine.result_precision or PRECISIONS["d"]).size if routine.result else 0

    def run(self, values: Values, space: Space) -> bool:
        """Returns False if there was nothing to do."""
        views = self._bind(values, space) if self.decoder.arrays else {}
        if views is None:
            return False
        arguments = [self._value(argument, values, views, space) for argument in self._passed]
        if self.routine.result:
            arguments.append(space.result(self.routine))
        if views:
            self._operation(*arguments)
        else:
            with np.errstate(all="ignore"):
                self._operation(*arguments)
        space.complete()
        return True

    def _bind(self, values: Values, space: Space) -> dict[str, View] | None:
        lane = space.lane
        if self._needs_fp64 and not lane.programs.has_fp64:
            cause = f"{lane.programs.name} has no double precision (fp64)"
            raise Failure(Status.ARCH_MISMATCH, f"{cause}; use single precision, or choose another with CLUBLAS_DEVICE")
        views, touched = {}, []
        for array in self.decoder.arrays:
            operand = self.decoder.operand(array, values, lane)
            is_input = array.intent == "in"
            if not operand.span and (not is_input or self.routine.level < 3) and self.routine.name != "sdsdot":
                return None
            views[array.name] = operand.view
            if operand.span and (not is_input or values.get("alpha") != 0 or self.decoder.is_strict):
                touched.append(operand)
        for operand, view in zip(touched, space.bind(touched), strict=True):
            views[operand.argument.name] = view
        return views

    def _value(self, argument: Argument, values: Values, views: dict[str, View], space: Space) -> Any:
        name, kind = argument.name, argument.kind
        if kind == "array":
            letter = values[argument.op] if argument.op else "N"
            return views[name] if letter == "N" else views[name].T if letter == "T" else views[name].adjoint
        if kind == "small":
            return space.small(argument, values[name], values[f"{name}.offset"])
        if kind == "scalars":
            if not values[name]:
                raise Failure(Status.INVALID_VALUE, f"{name} is a null pointer")
            return host_numbers(values[name], argument.precision.dtype, values["batch"])
        return values[name] == "L" if name == "side" else values[name]
