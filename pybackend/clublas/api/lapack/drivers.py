"""LAPACK's routines on host arrays. Small calls pass through pinned memory, and the core replays them."""

from collections.abc import Sequence

import numpy as np

from clublas.api.decode import Values, host_numbers, illegal
from clublas.api.host_arrays import HostArrays, vet
from clublas.api.lapack import resident
from clublas.api.routine import Call
from clublas.core.commands import Store
from clublas.integers import fixed, greater, rounded
from clublas.plans.plan import Plan
from clublas.plans.reals import Real, Reals
from clublas.precision import Precision
from clublas.spec.table import Routine

QUERY = -1  # as the size of any workspace


def _tell_size(plan: Plan, address: int, precision: Precision, count: int) -> None:
    """Rounded up, to what a single's 24 bits can say."""
    grain = 1 if precision.is_double else 1 << greater(0, count.bit_length() - 24)
    work = Reals(plan, address, precision)
    work[0] = Real.of(rounded(count, grain))
    if precision.is_complex:
        work[1] = 0


def _find_reach(call: Call, values: Values, plan: Plan) -> None:
    """The pivots of a tall matrix name rows of B beyond n, and the reference swaps with those."""
    n, ld = values["n"], values["ldb"]
    if ld > n > 0 and values["nrhs"] and not call.decoder.is_row_major:
        plan.decline()
        vet(plan, call.decoder.operand(call.routine["ipiv"], values, plan))
        pivots = host_numbers(values["ipiv"], f"i{values['index_bytes']}", n)
        values["reach"] = int(pivots[pivots <= ld].max(initial=n))


def _clear_outputs(call: Call, values: Values, plan: Plan) -> None:
    """Of a call that has nothing to do."""
    for array in call.decoder.arrays:
        if array.zero_if_idle and (operand := call.decoder.operand(array, values, plan)).span:
            plan.decline()
            vet(plan, operand)
            cells = operand.packing().cells.array()
            cells[...] = np.zeros((), cells.dtype)


def _run(call: Call, values: Values, plan: Plan) -> None:
    routine, operands = call.routine, call.operands(values, plan)
    if operands is None:
        _clear_outputs(call, values, plan)
        return
    if "ipiv" in routine:
        vet(plan, call.decoder.operand(routine["ipiv"], values, plan))  # only cuSOLVER's may be null
    space = HostArrays(plan, routine.level, is_thunking=False)
    if not _reads_back(routine) and space.takes_as_small(operands) and not call.decoder.is_row_major:
        call.run(values, space)
    else:
        resident.run(call, values, operands, plan)


def _reads_back(routine: Routine) -> bool:
    """Whether the device's integers decide what is written."""
    return any(array.written for array in routine.arrays)


def plan_call(call: Call, plan: Plan, words: Sequence[int]) -> None:
    _, _, index_bytes, *_ = plan.context
    routine, width = call.routine, fixed(index_bytes)
    if _reads_back(routine):
        plan.decline()
    values = call.decoder.values(words) | {"index_bytes": width, "info_bytes": width}
    if any(array.pivoted for array in call.decoder.arrays):
        _find_reach(call, values, plan)
    least = {it.name: greater(1, it.least(values)) for it in routine.arguments if it.least}
    sizes = [argument for argument in routine.arguments if argument.kind == "work_size"]
    if not any(values[size.name] == QUERY for size in sizes):
        for size in sizes:
            if values[size.name] < least[size.name[1:]]:
                raise illegal(size, values[size.name], f"at least {least[size.name[1:]]}")
        _run(call, values, plan)
    for name, count in least.items():
        if name == "iwork":
            plan.commands.append(Store(values[name], width, count))
        else:
            _tell_size(plan, values[name], routine[name].precision, count)
