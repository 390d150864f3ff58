"""Pivots may name rows beyond a routine's sizes, as those of a tall matrix do. This finds how far a call may swap."""

import numpy as np

from clublas.api.cuda import copies
from clublas.api.decode import Values, illegal
from clublas.api.routine import Call
from clublas.integers import greater, lesser
from clublas.memory.addresses import is_wide
from clublas.plans.plan import Plan


def narrow_to_range(call: Call, values: Values) -> None:
    """laswp's pivots begin at element k1, whatever their increment."""
    if values["k1"] < 1:
        raise illegal(call.routine["k1"], values["k1"], "at least 1")
    values["count"] = greater(0, values["k2"] - values["k1"] + 1) if values["incipiv"] else 0
    if values["ipiv"]:
        values["ipiv"] += (values["k1"] - 1) * values["index_bytes"]


def _bytes_from(plan: Plan, address: int) -> int:
    """To the end of its allocation."""
    found = plan.find(plan.device.addresses.table.address, address)
    return greater(0, found.size - (address - found.key))


def _highest(call: Call, values: Values, plan: Plan, ld: int) -> int:
    operand = call.decoder.operand(call.routine["ipiv"], values, plan)
    content = copies.fetched(plan, operand.handle, operand.end - operand.handle)
    pivots = np.frombuffer(content, f"i{values['index_bytes']}")[:: abs(operand.view.rs)]
    return int(pivots[pivots <= ld].max(initial=0))


def find_reach(call: Call, values: Values, plan: Plan) -> None:
    """On the device, rows that no pivot names cost nothing. In host memory they must stay untouched."""
    array = next((array for array in call.decoder.arrays if array.pivoted), None)
    if not array or not values["ipiv"]:
        return
    view, ld = call.decoder.operand(array, values, plan).view, values[f"ld{array.name}"]
    if ld == view.rows:
        return
    if is_wide(values[array.name]) and not plan.device.checks:
        reach = _bytes_from(plan, values[array.name]) // array.precision.size - (view.cols - 1) * ld
    else:
        reach = _highest(call, values, plan, ld)
    values["reach"] = greater(view.rows, lesser(ld, reach))
