"""A LAPACK routine on host arrays that go up once, stay on the device while it runs, and come back once."""

import numpy as np

from clublas.api.decode import Operand, Values
from clublas.api.host_arrays import HostArrays, vet
from clublas.api.routine import Call
from clublas.errors import Failure, Status
from clublas.memory.host_cells import Cells
from clublas.plans import staging
from clublas.plans.plan import Plan
from clublas.plans.scratch import BYTE
from clublas.view import dense

IN_TRANSIT, LEAST_IN_TRANSIT = ("getrf", "gesv"), 2048  # these copy A as they go, from so many columns


def _packing(operand: Operand) -> staging.Packing:
    """The copying transposes a row-major matrix."""
    view = operand.view
    packing = staging.packed_matrix(view._replace(rs=1), operand.handle)
    return packing._replace(cells=packing.cells._replace(step=view.rs * view.precision.size))


def _part(operand: Operand, cells: Cells, count: int) -> Cells:
    """The first so many columns, or elements of a vector."""
    return cells._replace(cols=count) if operand.argument.storage == "full" else cells._replace(rows=count)


def _fetch(outputs: list[Operand], blocks: dict[str, staging.Block], values: Values, plan: Plan) -> None:
    """First all that is always written. INFO and the like are among that, and they settle the rest."""
    later = [it for it in outputs if it.argument.written or it.argument.unless_failed]
    first = [it.argument for it in outputs if not (it.argument.written or it.argument.unless_failed)]
    staging.fetch(plan, [blocks[array.name] for array in first])
    values = values | {array.name: blocks[array.name].cells.array().item(0) for array in first if array.holds}
    parts = []
    for operand in later:
        array, block = operand.argument, blocks[operand.argument.name]
        count = array.written(values) if array.written else 0 if values["info"] else block.cells.cols
        cells = _part(operand, block.cells, count)
        if array.filled:
            cells.array()[0] = np.resize(array.filled(values), count)
        elif count:
            parts.append(block._replace(cells=cells))
    if parts:
        staging.copy_meanwhile(plan, parts, upload=False)


def run(call: Call, values: Values, operands: list[Operand], plan: Plan) -> None:
    plan.decline()
    memory, present = plan.device.memory, [operand for operand in operands if operand.span]
    for operand in present:
        vet(plan, operand)
    packings = {operand.argument.name: _packing(operand) for operand in operands}
    sizes = {it.argument.name: packings[it.argument.name].size for it in operands if not it.argument.over}
    if work_bytes := call.workspace_bytes(values, plan):
        sizes["work"] = work_bytes
    if (total := sum(sizes.values())) > memory.room_for_staging:
        cause = f"the arrays take {total} bytes, and the device has room for {max(0, memory.room_for_staging)}"
        raise Failure(Status.ALLOC_FAILED, f"{cause}; raise CLUBLAS_MEMORY_LIMIT" if memory.is_capped else cause)
    with memory.staging(list(sizes.values())) as taken:
        buffers, views, blocks = dict(zip(sizes, taken, strict=True)), {}, {}
        for array in (operand.argument for operand in operands):
            views[array.name], blocks[array.name] = packings[array.name].into(buffers[array.over or array.name])
        if call.routine.family in IN_TRANSIT and LEAST_IN_TRANSIT <= views["a"].cols <= views["a"].rows:
            plan.transit, present = staging.Transit(plan, blocks["a"]), present[1:]
        staging.copy_meanwhile(plan, [blocks[it.argument.name] for it in present if it.is_read], upload=True)
        work = dense(plan, BYTE, buffers.get("work"), work_bytes)
        call.apply(values | {"work": work}, views, HostArrays(plan, call.routine.level, is_thunking=False))
        if plan.transit:
            plan.transit.send_home()
        _fetch([operand for operand in present if operand.argument.intent != "in"], blocks, values, plan)
