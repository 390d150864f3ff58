"""Arrays in cuda mode, which may be in pinned, managed or registered memory as well as on the device."""

from collections.abc import Sequence
from typing import Any

from clublas.api.cuda import static_runtime
from clublas.api.decode import Operand
from clublas.api.device_pointers import DevicePointers
from clublas.core.commands import Command, Settle, Transfer
from clublas.errors import Failure, Status
from clublas.integers import greater, rounded
from clublas.launchers import mirrors
from clublas.memory import host_memory
from clublas.memory.addresses import is_wide
from clublas.memory.workspace import STAGING
from clublas.plans import staging
from clublas.plans.plan import HEADER, Plan
from clublas.plans.staging import Block, Packing
from clublas.plans.symbolic import value_of
from clublas.scalar import Scalar
from clublas.spec.table import Argument
from clublas.view import View


def is_in_host_range(plan: Plan, address: int) -> bool:
    """If so, the call is not replayed."""
    if is_wide(address) or not host_memory.ranges.find(value_of(address)):
        return False
    plan.decline()
    return True


def require_reachable(plan: Plan, name: str, address: int, status: Status, hint: str) -> None:
    if not is_wide(address) and not plan.is_pinned(address, 1) and not is_in_host_range(plan, address):
        hint = static_runtime.remedy() or hint
        raise Failure(status, f"{name} ({address:#x}) is not in device, pinned or managed memory; {hint}")


def require_on_host(name: str, address: int) -> None:
    if not address or is_wide(address):
        cause = (
            "is a device pointer, but the pointer mode is CUBLAS_POINTER_MODE_HOST" if address else "is a null pointer"
        )
        raise Failure(Status.INVALID_VALUE, f"{name} {cause}")


def host_scalar(plan: Plan, argument: Argument, address: int) -> Scalar:
    require_on_host(argument.name, address)
    size, parts = argument.precision.real.size, 1 + argument.precision.is_complex
    return Scalar(argument.precision, *(plan.load(address + part * size, size) for part in range(parts)))


def require_whole(name: str, address: int, size: int) -> None:
    """Of bytes that begin in such memory."""
    found = host_memory.ranges.find(address)
    if not found or address + size > found.end:
        raise Failure(Status.MAPPING_ERROR, f"{name} runs past the end of its allocation; check its sizes and spacing")


def _is_rectangle(operand: Operand) -> bool:
    """Whether the call owns every cell of its packing."""
    view = operand.view
    if view.batch > 1:
        return operand.span == view.rows * view.cols * view.batch and view.is_dense
    return operand.argument.storage != "full" or view.is_dense


class UnifiedPointers(DevicePointers):
    """An operand in host memory that kernels cannot reach goes to the device for the call. The stream itself copies
    small ones in pinned memory, and for any other the call waits."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.runs_whole = True  # no other thread's commands can come between the call's
        self._in_staging = HEADER  # bytes of that slot that are spoken for
        self._downloads: list[Command] = []
        self._outputs: list[Block] | None = None  # a list once any operand has gone to the device

    def bind(self, operands: list[Operand]) -> list[View]:
        views = [None if is_wide(operand.handle) else self._on_host(operand) for operand in operands]
        others = iter(super().bind([it for it, view in zip(operands, views, strict=True) if not view]))
        return [view or next(others) for view in views]

    def _on_host(self, operand: Operand) -> View | None:
        argument, view, span, address, _, is_read = operand
        if reached := mirrors.reach(view, address, span, is_read, argument.intent != "in"):
            return reached
        if copied := self._copied_in_turn(operand):
            return copied
        if not is_in_host_range(self.plan, address):
            return None
        if view.batch == 1 or span == view.rows * view.cols * view.batch:  # no cells lie between the members
            return self._staged(operand, operand.packing())[0]
        starts = [view.offset - self._first(operand).view.offset + member * view.stride for member in range(view.batch)]
        return view.placed(self.staged_members(operand, starts), 0)

    def _copied_in_turn(self, operand: Operand) -> View | None:
        """The driver copies rectangles, so an output must be one."""
        plan, is_written = self.plan, operand.argument.intent != "in"
        if plan.device.maps_host or not self.runs_whole or not plan.is_pinned(operand.handle, 1):
            return None
        (cells, pitch, view), at = operand.packing(), self._in_staging
        width, end = cells.rows * cells.size, at + rounded(pitch * cells.cols, HEADER)
        if end > plan.device.memory.workspace // 2 or (cells.cols > 1 and cells.pitch < width):
            return None
        reach = (cells.cols - 1) * cells.pitch + width
        if not plan.is_pinned(cells.address, reach) or (is_written and not _is_rectangle(operand)):
            return None
        buffer, self._in_staging = plan.slot(STAGING, end), end
        place = buffer, at, pitch, width, cells.cols, cells.address, greater(width, cells.pitch)
        plan.commands.append(Settle())  # a device may have had mirrors before it fell back on the portable kernels
        plan.commands += [Transfer(True, *place)] if operand.is_read else []
        self._downloads += [Transfer(False, *place)] if is_written else []
        plan.bytes_moved += (operand.is_read + is_written) * width * cells.cols
        return view.placed(buffer, at // cells.size)

    @staticmethod
    def _first(operand: Operand) -> Operand:
        """A batch's member, as if it began where the batch does."""
        view = operand.view
        reach = (view.batch - 1) * view.stride
        return operand._replace(
            view=view._replace(offset=view.offset + min(0, reach), batch=1), span=operand.span - abs(reach)
        )

    def _vet(self, operand: Operand) -> None:
        require_whole(operand.argument.name, operand.handle, operand.end - operand.handle)

    def _staged(self, operand: Operand, packing: Packing, comes_back: bool = True) -> tuple[View, Block]:
        self._vet(operand)
        plan = self.plan
        if self._outputs is None:
            self._outputs = []
            plan.stream.finish()  # a copy into that memory may be queued
        buffer = plan.device.memory.create_for(plan.held, packing.size)
        view, block = packing.into(buffer)
        if operand.is_read:
            staging.copy_meanwhile(plan, [block], upload=True)
        if operand.argument.intent != "in" and comes_back:
            self._outputs.append(block)
        return view, block

    def staged_members(self, operand: Operand, starts: Sequence[int], member: Operand | None = None) -> Any:
        """A buffer with all that the operand reaches over. Only its members come back: each is like `member`, or the
        operand's first, so many elements on."""
        size, run = operand.view.precision.size, staging.packed_run(operand.view, operand.handle, operand.span)
        buffer = self._staged(operand, run, comes_back=False)[1].buffer
        cells = (member or self._first(operand)).packing().cells
        if cells.pitch < 0:  # a vector that runs backwards
            cells = cells._replace(address=cells.address + (cells.cols - 1) * cells.pitch, pitch=-cells.pitch)
        for start in starts if operand.argument.intent != "in" else ():
            own = cells._replace(address=cells.address + start * size)
            assert self._outputs is not None
            self._outputs.append(Block(own, buffer, own.address - operand.handle, own.pitch))
        return buffer

    def complete(self) -> None:
        self.plan.commands += self._downloads
        if self._outputs is not None:
            staging.fetch(self.plan, self._outputs)
        super().complete()
