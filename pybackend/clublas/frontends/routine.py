"""One BLAS call, whatever its arrays are: decode, bind the operands, run the operation."""

from collections.abc import Callable
from typing import Any, Protocol

from clublas.errors import Failure, Status
from clublas.frontends.decode import Decoder, Operand, Values, host_numbers
from clublas.frontends.protocol import Head
from clublas.integers import greater
from clublas.operations import level1, level2, level3, queued_rotations, rotations
from clublas.planning.plan import Plan
from clublas.planning.reals import Reals
from clublas.runtime.handle import PointerMode
from clublas.scalar import Scalar
from clublas.spec.table import Argument, Routine
from clublas.view import View

MODULES = {
    PointerMode.HOST: (level1, level2, level3, rotations),
    PointerMode.DEVICE: (queued_rotations, level1, level2, level3),
}


class Space(Protocol):
    """Where one call's arrays are."""

    plan: Plan

    def bind(self, operands: list[Operand]) -> list[View]:
        """The operands' views, with their data."""

    def result(self, routine: Routine) -> View:
        """Where a function's value goes."""

    def complete(self) -> None:
        """Called once the operation is queued."""


class Call:
    """A routine as one kind of caller calls it."""

    def __init__(self, routine: Routine, head: Head) -> None:
        self.routine, self.decoder = routine, Decoder(routine, head)
        self._operations: dict[PointerMode, Callable[..., None]] = {
            mode: next(getattr(module, routine.operation) for module in modules if hasattr(module, routine.operation))
            for mode, modules in MODULES.items()
        }
        passed = ("scalar", "scalars", "array", "small")
        self._passed = [a for a in routine.arguments if a.kind in passed or a.name == "side"]
        self._needs_fp64 = routine.precision.is_double or routine.operation.endswith("dsdot")

    def run(self, values: Values, space: Space) -> bool:
        """Returns False if there was nothing to do."""
        views = self._bind(values, space) if self.decoder.arrays else {}
        if views is None:
            return False
        arguments = [self._value(argument, values, views, space) for argument in self._passed]
        if self.routine.result:
            arguments.append(space.result(self.routine))
        self._operations[space.plan.handle.pointer_mode](*arguments)
        if views:
            space.complete()
        return True

    def _bind(self, values: Values, space: Space) -> dict[str, View] | None:
        device = space.plan.device
        if self._needs_fp64 and not device.has_fp64:
            cause = f"{device.name} has no double precision (fp64)"
            raise Failure(Status.ARCH_MISMATCH, f"{cause}; use single precision, or choose another with CLUBLAS_DEVICE")
        views, touched = {}, []
        for array in self.decoder.arrays:
            operand = self.decoder.operand(array, values, space.plan)
            is_input = array.intent == "in"
            if not operand.span and (not is_input or self.routine.level < 3) and self.routine.name != "sdsdot":
                return None
            if device.longest_loop:
                self._refuse_long_loop(operand, device.name, device.longest_loop)
            views[array.name] = operand.view
            if operand.span and (not is_input or values.get("alpha") != 0 or self.decoder.is_strict):
                touched.append(operand)
        for operand, view in zip(touched, space.bind(touched), strict=True):
            views[operand.argument.name] = view
        return views

    def _refuse_long_loop(self, operand: Operand, device: str, longest: int) -> None:
        """In level 1, only an output with increment 0 is left to one work-item."""
        view = operand.view
        is_walked = self.routine.level > 1 or (operand.argument.intent != "in" and view.rs == 0)
        if is_walked and greater(view.rows, view.cols) > longest:
            cause = f"this version of {device} cuts long loops short, and would be wrong beyond order {longest}"
            raise Failure(Status.ARCH_MISMATCH, f"{cause}; use Mesa 25, or choose another device with CLUBLAS_DEVICE")

    def _value(self, argument: Argument, values: Values, views: dict[str, View], space: Space) -> Any:
        name, kind = argument.name, argument.kind
        if kind == "array":
            letter = values[argument.op] if argument.op else "N"
            return views[name] if letter == "N" else views[name].T if letter == "T" else views[name].adjoint
        if kind == "small":
            return self._small(argument, values[name], values[f"{name}.offset"], space)
        if kind == "scalars":
            space.plan.decline()
            if not values[name]:
                raise Failure(Status.INVALID_VALUE, f"{name} is a null pointer")
            return host_numbers(values[name], argument.precision.dtype, values["batch"])
        return values[name] == "L" if name == "side" else values[name]

    def _small(self, argument: Argument, handle: int, offset: int, space: Any) -> Any:
        """The few numbers that describe a rotation: a view, a kernel's scalars, or an array for the host."""
        plan, precision, count = space.plan, argument.precision, int(argument.shape[0].first)
        if plan.handle.pointer_mode is PointerMode.DEVICE:
            return space.small(argument, handle, offset)
        if self.decoder.arrays:
            return [Scalar(precision, plan.load(handle + i * precision.size, precision.size)) for i in range(count)]
        return Reals(plan, handle, precision)
