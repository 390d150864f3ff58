"""LAPACK's routines on host arrays. Small calls pass through pinned memory, and the core replays them."""

from collections.abc import Sequence

from clublas.api.decode import Values, host_numbers, illegal
from clublas.api.host_arrays import HostArrays, vet
from clublas.api.lapack import resident
from clublas.api.routine import Call
from clublas.integers import fixed, greater, rounded
from clublas.plans.plan import Plan
from clublas.plans.reals import Real, Reals
from clublas.precision import Precision
from clublas.spec.table import Routine

QUERY = -1  # as LWORK


def _least_work(routine: Routine, values: Values) -> int:
    """We need none, but refuse what the reference refuses."""
    if routine.family == "geqrf" and not values["m"]:
        return 1
    return greater(1, values["m" if values.get("side") == "R" else "n"])


def _tell_work(plan: Plan, address: int, precision: Precision, count: int) -> None:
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


def _run(call: Call, values: Values, plan: Plan) -> bool:
    """Returns False if there was nothing to do."""
    routine, operands = call.routine, call.operands(values, plan)
    if operands is None:
        return False
    if "ipiv" in routine:
        vet(plan, call.decoder.operand(routine["ipiv"], values, plan))  # only cuSOLVER's may be null
    space = HostArrays(plan, routine.level, is_thunking=False)
    if space.takes_as_small(operands) and not call.decoder.is_row_major:
        return call.run(values, space)
    resident.run(call, values, operands, plan)
    return True


def plan_call(call: Call, plan: Plan, words: Sequence[int]) -> None:
    _, _, index_bytes, *_ = plan.context
    routine, width = call.routine, fixed(index_bytes)
    values = call.decoder.values(words) | {"index_bytes": width, "info_bytes": width}
    if any(array.pivoted for array in call.decoder.arrays):
        _find_reach(call, values, plan)
    if "work" not in routine:
        _run(call, values, plan)
        return
    least, given = _least_work(routine, values), values["lwork"]
    if given != QUERY and given < least:
        raise illegal(routine["lwork"], repr(given), f"at least {least}")
    _tell_work(plan, values["work"], routine.precision, least if given == QUERY or _run(call, values, plan) else 1)
