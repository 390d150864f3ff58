"""Batches given as lists of pointers, which are read back: for members that `batches.py` cannot leave to the device.

The operation sees strided views: evenly spaced members as they are, and others gathered into workspace, as many at a
time as fit. Members too large for that go one by one, where they are.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clublas.api.cuda import copies
from clublas.api.cuda.operands import UnifiedPointers, is_in_host_range, require_whole
from clublas.api.decode import Operand, Values
from clublas.api.routine import Call, Space
from clublas.errors import Failure, Status
from clublas.integers import ceil_div, rounded
from clublas.launchers import matrices
from clublas.launchers.matrices import Members
from clublas.memory import host_memory
from clublas.plans.plan import Plan
from clublas.view import View, dense

POINTER = np.dtype(np.int64)
ALIGNMENT = 16  # bytes, of each gathered operand: the widest load


def _pointers(operand: Operand, plan: Plan) -> NDArray[Any]:
    name, size = f"the list {operand.argument.name}", operand.view.batch * POINTER.itemsize
    if is_in_host_range(plan, operand.handle):
        require_whole(name, operand.handle, size)
    else:
        plan.device.addresses.resolve(name, operand.handle, size)
    return np.frombuffer(copies.fetched(plan, operand.handle, size), POINTER)


def _located(operand: Operand, space: UnifiedPointers) -> Members:
    """Checks all that lies from the first member in each allocation to the end of the last, and stages it if that is
    host memory."""
    plan, precision, addresses = space.plan, operand.view.precision, space.plan.device.addresses
    argument = replace(operand.argument, name=f"a member of {operand.argument.name}", storage="adjacent")
    pointers = _pointers(operand, plan)
    ascending, at = np.sort(pointers), 0
    buffers, origins = [], []  # the address that each buffer's start stands for
    while at < len(ascending):
        first = ascending.item(at)
        on_host = host_memory.ranges.find(first)
        allocation = on_host or addresses.find(first)
        begin, at = at, int(ascending.searchsorted(allocation.end)) if allocation else at + 1
        span = ceil_div(ascending.item(at - 1) - first, precision.size) + operand.span
        if on_host:
            run = Operand(argument, dense(plan, precision, None, span), span, first, 0, True)
            member = operand._replace(view=operand.view._replace(batch=1), handle=first)
            starts = ((ascending[begin:at] - first) // precision.size).tolist()
            buffer, offset = space.staged_members(run, starts, member), 0
        else:
            buffer, offset = addresses.resolve(argument.name, first, span * precision.size)
        buffers.append(buffer)
        origins.append(first - offset)
    homes = np.searchsorted(origins, pointers, "right") - 1
    offsets = pointers - np.array(origins)[homes]
    if np.bitwise_or.reduce(offsets) % precision.size:
        cause = f"{argument.name} is not a whole number of elements into its allocation"
        raise Failure(Status.MAPPING_ERROR, f"{cause}; multiply offsets by the element size, {precision.size}")
    return Members(operand.view, buffers, homes, offsets // precision.size)


def _strided(members: Members) -> View | None:
    view, buffers, homes, starts = members
    steps = np.diff(starts)
    if (homes != homes[0]).any() or (steps != steps[:1]).any():
        return None
    return view.placed(buffers[homes[0]], int(starts[0]))._replace(stride=int(steps[:1].sum()), batch=len(starts))


def _packed_size(members: Members) -> int:
    """In elements."""
    view = members.like
    return rounded(view.rows * view.cols * len(members.starts), ALIGNMENT // view.precision.size)


def _apply(
    call: Call, values: Values, space: Space, views: dict[str, View], listed: list[tuple[Operand, Members]]
) -> None:
    """To as many members as fit the workspace."""
    scattered, size = [], 0
    for operand, members in listed:
        if view := _strided(members):
            views[operand.argument.name] = view
        else:
            scattered.append((operand, members, size))
            size += _packed_size(members)
    with space.plan.workspace(call.routine.precision, size) as scratch:
        for operand, members, start in scattered:
            view = views[operand.argument.name]
            view = view._replace(offset=start, rs=1, cs=view.rows, stride=view.rows * view.cols, data=scratch.data)
            views[operand.argument.name] = view
            if operand.is_read:
                matrices.copy_members(True, members, view)
        call.apply(values, views, space)
        for operand, members, _ in scattered:
            if operand.argument.intent != "in":
                matrices.copy_members(False, members, views[operand.argument.name])


def run(call: Call, values: Values, space: UnifiedPointers) -> None:
    """In place of Call.run."""
    plan, batch = space.plan, values["batch"]
    plan.decline()
    operands = call.operands(values, plan)
    if operands is None:
        return
    touched = [operand for operand in operands if call.touches(operand, values)]
    listed = [(operand, _located(operand, space)) for operand in touched if operand.argument.listed]
    others = [operand for operand in touched if not operand.argument.listed]
    views = {operand.argument.name: operand.view for operand in operands}
    views |= zip((operand.argument.name for operand in others), space.bind(others), strict=True)
    cells = sum(operand.view.rows * operand.view.cols for operand, members in listed if not _strided(members))
    room = (plan.device.memory.workspace - ALIGNMENT * len(listed)) // call.routine.precision.size
    most = max(1, room // cells) if cells else batch
    for first in range(0, batch, most):
        count = min(most, batch - first)
        part = {
            name: view._replace(offset=view.offset + first * view.stride, batch=count) for name, view in views.items()
        }
        _apply(call, values, space, part, [(operand, members.part(first, count)) for operand, members in listed])
    space.complete()
