"""Arrays in cuda mode, which may be in pinned, managed or registered memory as well as on the device."""

from clublas.api.decode import Operand
from clublas.api.device_pointers import DevicePointers
from clublas.errors import Failure, Status
from clublas.memory import host_memory
from clublas.memory.addresses import is_wide
from clublas.plans import staging
from clublas.plans.plan import Plan
from clublas.plans.symbolic import value_of
from clublas.streams.transfer import Block
from clublas.streams.waiting import wait
from clublas.view import View


def is_in_host_range(plan: Plan, address: int) -> bool:
    """A call on such memory is never replayed."""
    if is_wide(address) or not host_memory.ranges.find(value_of(address)):
        return False
    plan.decline()
    return True


def require_reachable(plan: Plan, name: str, address: int, status: Status, hint: str) -> None:
    if not is_wide(address) and not is_in_host_range(plan, address):
        raise Failure(status, f"{name} ({address:#x}) is not in device, pinned or managed memory; {hint}")


def require_whole(name: str, address: int, size: int) -> None:
    """Of bytes that begin in such memory."""
    found = host_memory.ranges.find(address)
    if not found or address + size > found.end:
        raise Failure(Status.MAPPING_ERROR, f"{name} runs past the end of its allocation; check its sizes and spacing")


class UnifiedPointers(DevicePointers):
    """An operand in host memory goes to the device for the call, which then waits."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._outputs: list[Block] | None = None  # a list once any operand has gone to the device

    def bind(self, operands: list[Operand]) -> list[View]:
        on_host = [is_in_host_range(self.plan, operand.handle) for operand in operands]
        others = iter(super().bind([it for it, is_on_host in zip(operands, on_host, strict=True) if not is_on_host]))
        return [
            self._staged(it) if is_on_host else next(others) for it, is_on_host in zip(operands, on_host, strict=True)
        ]

    def _staged(self, operand: Operand) -> View:
        require_whole(operand.argument.name, operand.handle, operand.end - operand.handle)
        plan, packing, memory = self.plan, operand.packing(), self.plan.device.memory
        if self._outputs is None:
            self._outputs = []
            plan.stream.finish()  # a copy into that memory may be queued
        buffer = plan.stream.allocate(packing.size)
        plan.held.callback(memory.release, buffer)
        view, block = packing.into(buffer)
        if operand.is_read or view.batch > 1:  # what lies between a batch's members comes back too
            staging.copy_meanwhile(plan, [block], upload=True)
        if operand.argument.intent != "in":
            self._outputs.append(block)
        return view

    def complete(self) -> None:
        if self._outputs is not None:
            wait(staging.start(self.plan))
            staging.copy_meanwhile(self.plan, self._outputs, upload=False)
        super().complete()
