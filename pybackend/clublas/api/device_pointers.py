"""Calls whose arrays are addresses from alloc, and what every call on our own stream shares: results on the host."""

from typing import Any

from clublas.api import overlap
from clublas.api.decode import Operand
from clublas.core.commands import Command, Transfer, Wait
from clublas.errors import Failure, Status
from clublas.memory.workspace import STAGING
from clublas.plans.plan import HEADER, RESULT, Plan
from clublas.plans.symbolic import value_of
from clublas.precision import PRECISIONS
from clublas.spec.table import Routine
from clublas.view import View, dense


def resolve(plan: Plan, name: str, address: int, size: int) -> tuple[Any, int]:
    """The buffer and byte offset of `size` bytes at `address`, the argument called `name`."""
    addresses = plan.device.addresses
    found = plan.find(addresses.table.address, address)
    offset = address - found.key
    if offset + size > found.size:
        addresses.resolve(name, value_of(address), value_of(size))  # which says why
    return found.handle, offset


class DevicePointers:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._header: int | None = None
        self._fetches: list[Command] = []

    def bind(self, operands: list[Operand]) -> list[View]:
        views = []
        for argument, view, span, address, _, _ in operands:
            size = view.precision.size
            buffer, offset = resolve(self.plan, argument.name, address, span * size)
            if offset % size:
                cause = (
                    f"{argument.name} is {offset} bytes into its allocation, which is not a whole number of elements"
                )
                raise Failure(Status.MAPPING_ERROR, f"{cause}; multiply offsets by the element size, {size}")
            views.append(view.placed(buffer, offset // size))
        if self.plan.device.checks:
            overlap.refuse(operands)
        return views

    def result(self, routine: Routine) -> View:
        plan, precision = self.plan, routine.result_precision or PRECISIONS["d"]
        header = plan.pinned(HEADER) if self._header is None else self._header
        plan.result, plan.flag = (header + RESULT, precision.size), header if plan.device.polls else 0
        cell = dense(plan, precision, None, 1)._replace(stride=1)
        if plan.device.maps_host:
            return cell.placed(None, header + RESULT)
        buffer = plan.slot(STAGING, HEADER)
        self._fetches.append(Transfer(False, buffer, RESULT, 0, precision.size, 1, header + RESULT))
        return cell.placed(buffer, RESULT)

    def complete(self) -> None:
        if self.plan.result[1]:
            self.plan.commands += *self._fetches, Wait(self.plan.flag)
