"""Calls on host arrays. Whichever way they go, inputs are read as they were before the call."""

from clublas.api import overlap
from clublas.api.decode import FARTHEST, Operand
from clublas.api.device_pointers import DevicePointers
from clublas.core.commands import Command, Transfer, Wait
from clublas.errors import Failure, Status
from clublas.integers import rounded
from clublas.memory.addresses import is_wide
from clublas.memory.host_cells import host_array, is_mapped
from clublas.memory.workspace import STAGING
from clublas.plans import staging
from clublas.plans.plan import HEADER, Plan
from clublas.plans.staging import Block, Packing
from clublas.view import HostAddress, View

ONE_UPLOAD = 256 << 10  # bytes up to which a second command costs more than its overlap with the host's copying gains
SUSPECT = 1 << 31  # elements; a span this long often comes of integers of the wrong width


def vet(plan: Plan, operand: Operand) -> None:
    argument, address, span = operand.argument, operand.handle, operand.span
    if span >= SUSPECT:
        plan.decline()
    if address <= 0 or is_wide(address) or (span >= SUSPECT and (span > FARTHEST or not is_mapped(operand.end - 1))):
        raise Failure(Status.MAPPING_ERROR, f"{argument.name} ({address:#x}) is not a host array of the size given")


def _total(packings: list[Packing]) -> int:
    return sum(rounded(packing.size, HEADER) for packing in packings)


class HostArrays(DevicePointers):
    def __init__(self, plan: Plan, level: int, is_thunking: bool) -> None:
        super().__init__(plan)
        self._level, self._is_thunking = level, is_thunking
        self._copies: dict[str, Command] = {}  # of small outputs, by name
        self._blocks: list[Block] = []  # of large ones

    def takes_as_small(self, operands: list[Operand]) -> bool:
        """Whether they fit one block of pinned memory, so that the call can be replayed."""
        device, total = self.plan.device, _total([operand.packing() for operand in operands])
        is_single = all(operand.view.batch == 1 for operand in operands)
        return is_single and total <= min(device.transfer["small"], device.memory.workspace // 2)

    def bind(self, operands: list[Operand]) -> list[View]:
        for operand in operands:
            self._vet(operand)
        plan, device, packings = self.plan, self.plan.device, [operand.packing() for operand in operands]
        if self.takes_as_small(operands):
            return self._through_pinned(operands, packings, _total(packings))
        plan.decline()
        clashes = overlap.clashes(operands)
        if self._level == 3:  # with its one output
            shadowed = {other.argument.name for _, other in clashes}
            operands = [self._as_it_is_now(o) if o.argument.name in shadowed else o for o in operands]
        fits = all(operand.end - operand.handle <= device.memory.largest for operand in operands)
        if device.shares_memory and fits and (self._level == 3 or not clashes):
            return [self._in_place(operand) for operand in operands]
        if self._level == 3:  # these stream through in tiles
            return [operand.view.placed(HostAddress(operand.handle), 0) for operand in operands]
        return self._staged(operands, packings)

    def _vet(self, operand: Operand) -> None:
        vet(self.plan, operand)
        argument, address = operand.argument, operand.handle
        if self._is_thunking and operand.is_read and not address % 8 and is_wide(content := self.plan.load(address, 8)):
            self.plan.decline()
            if self.plan.device.addresses.find(content):
                cause = f"{argument.name} holds a device pointer, but thunking mode takes host arrays"
                raise Failure(Status.MAPPING_ERROR, f"{cause}; link with `clublas flags --mode device`")

    def _through_pinned(self, operands: list[Operand], packings: list[Packing], total: int) -> list[View]:
        """The operands follow each other in one block, and at the same offsets in the stream's staging buffer."""
        plan, device = self.plan, self.plan.device
        self._header = header = plan.pinned(HEADER + total)
        stays = (
            device.maps_host and (self._level < 3 or device.has_cpu_kernels) and total <= device.transfer["in_place"]
        )
        buffer = None if stays else plan.slot(STAGING, HEADER + total)
        is_one_upload, views, at = stays or total <= ONE_UPLOAD, [], HEADER
        for operand, packing in zip(operands, packings, strict=True):
            cells, pitch, view = packing
            place = at, packing.size, packing.size, 1, header + at
            if operand.is_read:
                plan.commands.append(cells.copy(header + at, pitch, upload=True))
                plan.commands += [] if is_one_upload else [Transfer(True, buffer, *place)]
            if operand.argument.intent != "in":
                self._fetches += [] if stays else [Transfer(False, buffer, *place)]
                self._copies[operand.argument.name] = cells.copy(header + at, pitch, upload=False)
            if not (stays and device.shares_memory):
                trips = operand.is_read + (operand.argument.intent != "in")
                plan.bytes_moved += trips * cells.rows * cells.cols * cells.size
            views.append(view.placed(buffer, (header + at if stays else at) // cells.size))
            at += rounded(packing.size, HEADER)
        for name in (operand.argument.name for operand in operands if operand.argument.unless_failed):
            self._copies[name] = self._copies[name]._replace(unless=self._copies["info"].source)
        if is_one_upload and not stays and operands:
            plan.commands.append(Transfer(True, buffer, HEADER, total, total, 1, header + HEADER))
        return views

    def _as_it_is_now(self, operand: Operand) -> Operand:
        copy = host_array(operand.handle, 1, operand.end - operand.handle, 1, 1, 0).copy()
        self.plan.held.callback(lambda: copy)
        return operand._replace(handle=copy.ctypes.data)

    def _in_place(self, operand: Operand) -> View:
        self.plan.computes_on_host = True
        memory = host_array(operand.handle, 1, operand.end - operand.handle, 1, 1, 0)[0]
        buffer = self.plan.device.memory.over(memory)
        self.plan.held.callback(lambda: buffer)
        return operand.view.placed(buffer, 0)

    def _staged(self, operands: list[Operand], packings: list[Packing]) -> list[View]:
        plan, views = self.plan, []
        buffers = plan.held.enter_context(plan.device.memory.staging([packing.size for packing in packings]))
        for operand, packing, buffer in zip(operands, packings, buffers, strict=True):
            view, block = packing.into(buffer)
            if operand.is_read:
                staging.copy_meanwhile(plan, [block], upload=True)
            if operand.argument.intent != "in":
                self._blocks.append(block)
            views.append(view)
        return views

    def complete(self) -> None:
        if self._blocks:
            staging.fetch(self.plan, self._blocks)
        else:
            self.plan.commands += *self._fetches, Wait(self.plan.flag), *self._copies.values()
