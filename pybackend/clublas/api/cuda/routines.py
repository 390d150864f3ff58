"""Routines on a cuBLAS or cuSOLVER handle. Scalars and results come by address, on the host or the device."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from clublas.api.cuda import batches, copies, pivots, solvers, xt
from clublas.api.cuda.copies import End, Shape
from clublas.api.cuda.operands import UnifiedPointers, host_scalar, require_on_host, require_reachable
from clublas.api.decode import Operand, Values
from clublas.api.perform import at_once, perform
from clublas.api.protocol import Request
from clublas.api.routine import Call
from clublas.core.commands import Copy, Store
from clublas.errors import Failure, Status
from clublas.integers import fixed
from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS
from clublas.scalar import Place, Scalar
from clublas.spec.table import Argument, Routine
from clublas.streams.handle import Handle, PointerMode
from clublas.view import View, dense

INFO_BYTES = 4


class OnHandle(UnifiedPointers):
    def __init__(self, plan: Plan, routine: Routine, result_address: int, fetches_scalars: bool = False) -> None:
        super().__init__(plan)
        self.index_bytes = fixed(plan.context[2])
        self.is_on_device = bool(plan.context[1])
        self._address, self._fetches_scalars = result_address, fetches_scalars
        self._type = routine.result_precision or PRECISIONS["d" if self.index_bytes == 8 else "s"]

    def bind(self, operands: list[Operand]) -> list[View]:
        for argument, _, _, address, _, _ in operands:
            if not address:
                raise Failure(Status.INVALID_VALUE, f"{argument.name} is a null pointer")
            hint = "the pointer mode is CUBLAS_POINTER_MODE_DEVICE" if argument.kind != "array" else "use cudaMalloc"
            require_reachable(self.plan, argument.name, address, Status.MAPPING_ERROR, hint)
        return super().bind(operands)

    def _cells(self, argument: Argument, address: int, count: int = 1) -> View:
        view, argument = dense(self.plan, argument.precision, None, count), replace(argument, storage="adjacent")
        return self.bind([Operand(argument, view, count, address, 0, is_read=True)])[0]

    def scalar(self, argument: Argument, address: int) -> Scalar | Place:
        size, parts = argument.precision.real.size, 1 + argument.precision.is_complex
        if self.is_on_device:
            place = Place(self._cells(argument, address))
            if not self._fetches_scalars:
                return place
            content = copies.fetched(self.plan, address, parts * size)
            return Scalar(argument.precision, *memoryview(content).cast("q" if size == 8 else "I"))
        return host_scalar(self.plan, argument, address)

    def small(self, argument: Argument, address: int, offset: int) -> View:
        return self._cells(argument, address, int(argument.shape[0].first))

    def result(self, routine: Routine) -> View:
        if not self.is_on_device:
            require_on_host("the result", self._address)
            return super().result(routine)
        cell = self._cells(Argument("the result", "small", 0, self._type, intent="out"), self._address)
        return cell._replace(offset=cell.offset * self._type.size, stride=1)

    def complete(self) -> None:
        super().complete()
        source, size = self.plan.result
        if size:  # an index has 8 bytes there, of which the first are the least significant
            self.plan.commands.append(Copy(self._address, 0, 0, source, 0, 0, self._type.size, 1, 1, 1, 1))

    def give_zero(self) -> None:
        """The value of a function of no elements."""
        if self.is_on_device and self._address:
            copies.fill(self.plan, End(self._address), Shape(1, self._type.size), 0)
        else:
            require_on_host("the result", self._address)
            self.plan.commands += [Store(self._address + at, 4, 0) for at in range(0, self._type.size, 4)]


def _give_info(plan: Plan, routine: Routine, address: int, value: int) -> None:
    """cuSOLVER's is on the device, and may be null. cuBLAS writes only one that is on the host."""
    if routine["info"].kind == "host_status":
        require_on_host("info", address)
        plan.commands.append(Store(address, INFO_BYTES, value))
    elif "cusolver" in routine.interfaces and address:
        copies.fill(plan, End(address), Shape(INFO_BYTES, 1), value)


def _run(call: Call, values: Values, space: OnHandle) -> None:
    routine = call.routine
    for argument in routine.arguments:
        address = values[argument.name]
        if argument.kind == "scalar":
            is_zero = call.decoder.departure == "null_is_zero" and not address
            values[argument.name] = Scalar(argument.precision, 0) if is_zero else space.scalar(argument, address)
        elif argument.kind == "small" and not space.is_on_device:
            require_on_host(argument.name, address)
    if routine.level == 2 and "alpha" in routine and "beta" not in routine and values["alpha"] == 0:
        return  # a rank update's quick return, which needs no arrays
    if any(array.listed for array in call.decoder.arrays):
        batches.run(call, values, space)
    elif routine.workspace:
        solvers.run(call, values, space)
    else:
        call.run(values, space)
    if not call.decoder.arrays:  # a rotation's numbers may have come from managed memory
        space.complete()


def _is_empty(call: Call, words: Sequence[int]) -> bool:
    if "batch" in call.routine and call.decoder.word(words, "batch") == 0:
        return True
    return any(call.decoder.word(words, size) <= 0 for size in "mn")


def _plan_call(call: Call, plan: Plan, words: Sequence[int], fetches_scalars: bool = False) -> None:
    if fixed(plan.context[1]) == xt.ARRAYS_ANYWHERE:
        xt.plan_call(call, plan, words)
        return
    routine, decoder = call.routine, call.decoder
    space = OnHandle(plan, routine, words[-1], fetches_scalars)
    if decoder.departure == "empty_unchecked" and _is_empty(call, words):
        return
    values = decoder.values(words) | {"index_bytes": space.index_bytes, "info_bytes": INFO_BYTES}
    if "k1" in routine:
        pivots.narrow_to_range(call, values)
    if "meig" in routine:
        solvers.tell_count(values, plan)
    is_empty = bool(decoder.arrays) and call.operands(values, plan) is None
    if "info" in routine and (is_empty or routine["info"].kind != "array"):
        _give_info(plan, routine, values["info"], 0)
    if not is_empty:
        pivots.find_reach(call, values, plan)
        _run(call, values, space)
    elif routine.result:
        space.give_zero()


def _perform(call: Call, handle: Handle, request: Request) -> bytes:
    """An array that is multiplied by 0 need not be valid. If one is not, scalars on the device are read back to see."""
    try:
        return perform(handle, request, partial(_plan_call, call))
    except Failure as failure:
        blames_array = failure.status in (Status.INVALID_VALUE, Status.MAPPING_ERROR) and not failure.argument
        if not blames_array or handle.pointer_mode is PointerMode.HOST or "alpha" not in call.routine:
            raise
    return perform(handle, request, partial(_plan_call, call, fetches_scalars=True))


def serve(call: Call, handle: Handle, request: Request) -> bytes:
    mode = PointerMode.DEVICE if request.words[2] == 1 else PointerMode.HOST
    try:
        return _perform(call, Handle(handle.stream, mode), request)
    except Failure as failure:
        if failure.argument and "info" in call.routine:
            with suppress(Failure), at_once(handle.stream) as plan:
                _give_info(plan, call.routine, call.decoder.word(request.arguments, "info"), -failure.argument)
        raise
