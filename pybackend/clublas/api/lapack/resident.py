"""A factorisation of large host arrays: they go up once, stay on the device while it runs, and come back once."""

from clublas.api.decode import Operand, Values
from clublas.api.host_arrays import HostArrays, vet
from clublas.api.routine import Call
from clublas.errors import Failure, Status
from clublas.plans import staging
from clublas.plans.plan import Plan

IN_TRANSIT, LEAST_IN_TRANSIT = ("getrf", "gesv"), 2048  # these copy A as they go, from so many columns


def _packing(operand: Operand) -> staging.Packing:
    """The copying transposes a row-major matrix."""
    view = operand.view
    packing = staging.packed_matrix(view._replace(rs=1), operand.handle)
    return packing._replace(cells=packing.cells._replace(step=view.rs * view.precision.size))


def run(call: Call, values: Values, operands: list[Operand], plan: Plan) -> None:
    plan.decline()
    memory, packings = plan.device.memory, list(map(_packing, operands))
    sizes, present = [packing.size for packing in packings], [operand for operand in operands if operand.span]
    for operand in present:
        vet(plan, operand)
    if sum(sizes) > memory.room_for_staging:
        cause = f"the arrays take {sum(sizes)} bytes, and the device has room for {max(0, memory.room_for_staging)}"
        raise Failure(Status.ALLOC_FAILED, f"{cause}; raise CLUBLAS_MEMORY_LIMIT" if memory.is_capped else cause)
    with memory.staging(sizes) as buffers:
        views, blocks = {}, {}
        for operand, packing, buffer in zip(operands, packings, buffers, strict=True):
            views[operand.argument.name], blocks[operand.argument.name] = packing.into(buffer)
        if call.routine.family in IN_TRANSIT and LEAST_IN_TRANSIT <= views["a"].cols <= views["a"].rows:
            plan.transit, present = staging.Transit(plan, blocks["a"]), present[1:]
        staging.copy_meanwhile(plan, [blocks[it.argument.name] for it in present if it.is_read], upload=True)
        call.apply(values, views, HostArrays(plan, call.routine.level, is_thunking=False))
        if plan.transit:
            plan.transit.send_home()
        outputs = {it.argument.name: blocks[it.argument.name] for it in present if it.argument.intent != "in"}
        solution = outputs.pop("b", None) if "info" in outputs else None
        staging.fetch(plan, list(outputs.values()))
        if solution and not outputs["info"].cells.array().any():
            staging.copy_meanwhile(plan, [solution], upload=False)
