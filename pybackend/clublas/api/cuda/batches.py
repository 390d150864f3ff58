"""Batches given as lists of pointers, which stay on the device. A product takes its members where they are, if kernels
can reach them by address. Otherwise they are gathered into workspace. A member with a bad pointer is skipped, and the
next wait reports it."""

from ctypes import addressof
from dataclasses import replace

from clublas.api.cuda import lists
from clublas.api.cuda.operands import UnifiedPointers
from clublas.api.decode import Operand, Values
from clublas.api.routine import Call
from clublas.core.commands import Settle
from clublas.integers import rounded
from clublas.launchers import pointers
from clublas.memory import host_memory
from clublas.operations.blas import level3
from clublas.plans.plan import Plan
from clublas.precision import record
from clublas.view import View, dense


def _reaches_all(plan: Plan) -> bool:
    """Whether kernels can reach any member that the program may name."""
    device = plan.device
    if device.checks:
        return False
    on_host = plan.load(addressof(host_memory.ranges.count))
    if device.keeps_addresses:
        return plan.load(device.addresses.pinned.address) == on_host
    was_located = plan.load(device.addresses.book("is_located"))  # before it fell back on the portable kernels
    return not (on_host | was_located) and plan.load(device.addresses.table.address) <= pointers.MOST_AS_ARGUMENTS


def _list_of(operand: Operand, space: UnifiedPointers) -> View:
    count, argument = operand.view.batch, replace(operand.argument, storage="adjacent", intent="in")
    view, argument = dense(space.plan, record(8), None, count), replace(argument, name=f"the list {argument.name}")
    return space.bind([Operand(argument, view, count, operand.handle, 0, True)])[0]


def _packed_size(view: View) -> int:
    """In elements."""
    return rounded(view.rows * view.cols * view.batch, lists.ALIGNMENT // view.precision.size)


def _on_gathered(
    call: Call,
    values: Values,
    space: UnifiedPointers,
    views: dict[str, View],
    listed: dict[int, Operand],
    members: pointers.Lists,
) -> None:
    size = sum(_packed_size(operand.view) for operand in listed.values())
    with space.plan.workspace(call.routine.precision, size) as scratch:
        start = 0
        for column, (argument, like, *_, is_read) in listed.items():
            packed = like._replace(offset=start, rs=1, cs=like.rows, stride=like.rows * like.cols, data=scratch.data)
            views[argument.name], start = packed, start + _packed_size(like)
            if is_read:
                pointers.copy_members(True, like, members, column, packed)
        call.apply(values, views, space)
        for column, (argument, like, *_) in listed.items():
            if argument.intent != "in":
                pointers.copy_members(False, like, members, column, views[argument.name])


def run(call: Call, values: Values, space: UnifiedPointers) -> None:
    """In place of Call.run."""
    plan, precision = space.plan, call.routine.precision
    operands = call.operands(values, plan)
    if operands is None:
        return
    every = [operand for operand in operands if operand.argument.listed]
    listed = {column: operand for column, operand in enumerate(every) if call.touches(operand, values)}
    is_product = call.routine.operation == "gemm" and plan.device.keeps_addresses
    size = 0 if is_product else sum(_packed_size(operand.view) for operand in listed.values()) * precision.size
    if not _reaches_all(plan) or size > plan.device.memory.workspace:
        lists.run(call, values, space)
        return
    plan.commands.append(Settle())  # members in managed memory are taken where they are
    others = [operand for operand in operands if not operand.argument.listed and call.touches(operand, values)]
    views = {operand.argument.name: operand.view for operand in operands}
    views |= zip((operand.argument.name for operand in others), space.bind(others), strict=True)
    unread = dense(plan, record(8), None, 0)
    given = [_list_of(it, space) if column in listed else unread for column, it in enumerate(every)]
    sizes = [it.span * precision.size if column in listed else 0 for column, it in enumerate(every)]
    members = pointers.lists_of(given, sizes)
    if is_product:
        level3.gemm_listed(members, *call.arguments(values, views, space))
    else:
        _on_gathered(call, values, space, views, listed, members)
    space.complete()
