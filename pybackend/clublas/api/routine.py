"""One BLAS call, whatever its arrays are: decode, bind the operands, run the operation."""

from importlib import import_module
from typing import Any, Protocol

from clublas.api.decode import Decoder, Operand, Values, extent, host_numbers
from clublas.api.protocol import Arrays, Head
from clublas.errors import Failure, Status
from clublas.integers import greater
from clublas.plans.plan import Plan
from clublas.plans.reals import Reals
from clublas.scalar import Scalar
from clublas.spec.table import Argument, Routine
from clublas.streams.handle import PointerMode
from clublas.view import View

MODULES = ("level1", "level2", "level3", "rotations", "extensions")  # of operations that rows name without one


def _module(operation: str) -> Any:
    return import_module(f"clublas.operations.lapack.{operation.partition('.')[0]}")


def _operation(name: str, mode: PointerMode) -> Any:
    module, _, function = name.rpartition(".")
    if module:
        return getattr(_module(name), function)
    homes = ("queued_rotations", *MODULES) if mode is PointerMode.DEVICE else MODULES
    modules = (import_module(f"clublas.operations.blas.{home}") for home in homes)
    return next(getattr(module, function) for module in modules if hasattr(module, function))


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
        routine = routine.as_on_handles if head.arrays == Arrays.CUDA_POINTERS else routine
        self.routine, self.decoder = routine, Decoder(routine, head)
        self._operations = {mode: _operation(routine.operation, mode) for mode in PointerMode}
        self._passed = [argument for argument in routine.arguments if argument.is_passed]
        self._needs_fp64 = routine.precision.is_double or routine.operation.endswith("dsdot")

    def run(self, values: Values, space: Space) -> bool:
        """Returns False if there was nothing to do."""
        if not self.decoder.arrays:
            self.apply(values, {}, space)
            return True
        operands = self.operands(values, space.plan)
        if operands is None:
            return False
        self.apply(values, self.bind(operands, values, space), space)
        space.complete()
        return True

    def bind(self, operands: list[Operand], values: Values, space: Space) -> dict[str, View]:
        touched = [operand for operand in operands if self.touches(operand, values)]
        views = {operand.argument.name: operand.view for operand in operands}
        views |= zip((operand.argument.name for operand in touched), space.bind(touched), strict=True)
        return views

    def workspace_bytes(self, values: Values, plan: Plan) -> int:
        """Of the `work` that the operation takes, if any."""
        routine = self.routine
        if not routine.workspace or not all(extent(size, values) for size in routine["a"].shape):
            return 0
        need = _module(routine.operation).workspace_bytes
        size: int = need(plan.device, routine.precision, *routine.workspace(values))
        return size

    def operands(self, values: Values, plan: Plan) -> list[Operand] | None:
        """Less those that may be null or empty, and are. None if there is nothing to do."""
        device, operands = plan.device, []
        if self._needs_fp64 and not device.has_fp64:
            cause = f"{device.name} has no double precision (fp64)"
            raise Failure(Status.ARCH_MISMATCH, f"{cause}; use single precision, or choose another with CLUBLAS_DEVICE")
        for array in self.decoder.arrays:
            if array.may_be_null and not values[array.name]:
                continue
            operand = self.decoder.operand(array, values, plan)
            if array.optional and not operand.span:
                continue
            operands.append(operand)
            if not operand.span and not array.may_be_empty:
                return None
            if device.longest_loop:
                self._refuse_long_loop(operand, device.name, device.longest_loop)
        return operands

    def touches(self, operand: Operand, values: Values) -> bool:
        array = operand.argument
        return bool(operand.span) and (array.intent != "in" or values.get(array.factor) != 0 or self.decoder.is_strict)

    def arguments(self, values: Values, views: dict[str, View], space: Space) -> list[Any]:
        """The operation's."""
        if formula := self.routine.operands:
            arrays = {array.name: views.get(array.name) for array in self.decoder.arrays}
            return list(formula(vars(_module(self.routine.operation)) | values | arrays))
        return [self._value(argument, values, views, space) for argument in self._passed]

    def apply(self, values: Values, views: dict[str, View], space: Space) -> None:
        """Runs the operation on `views`, which are by name and as stored."""
        arguments = self.arguments(values, views, space)
        if self.routine.result:
            arguments.append(space.result(self.routine))
        self._operations[space.plan.handle.pointer_mode](*arguments)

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
            return views.get(name) if letter == "N" else views[name].T if letter == "T" else views[name].adjoint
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
