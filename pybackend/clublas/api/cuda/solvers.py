"""cuSOLVER's eigensolvers and SVDs: they work in the caller's workspace, and some have outputs on the host."""

from collections.abc import Sequence

import numpy as np

from clublas.api.cuda.operands import UnifiedPointers, require_on_host
from clublas.api.decode import Values
from clublas.api.routine import Call
from clublas.core.commands import Store
from clublas.integers import lesser
from clublas.launchers.transfers import transfer
from clublas.memory.addresses import is_wide
from clublas.memory.host_cells import Cells, host_array
from clublas.plans.plan import Plan
from clublas.plans.scratch import BYTE
from clublas.precision import record
from clublas.view import View, dense

MOST_BYTES = 1 << 62


def plan_query(call: Call, plan: Plan, words: Sequence[int]) -> None:
    """Answers with the workspace's bytes."""
    plan.result = lesser(call.workspace_bytes(call.decoder.sizes(words), plan), MOST_BYTES), 0


def _callers_workspace(plan: Plan, address: int, size: int) -> View | None:
    """As much of it as is in device memory. Elsewhere it would be slow, and be copied back."""
    if not is_wide(address):
        return None
    found = plan.find(plan.device.addresses.table.address, address)
    offset = address - found.key
    return dense(plan, BYTE, None, lesser(size, found.size - offset)).placed(found.handle, offset)


def tell_count(values: Values, plan: Plan) -> None:
    """Of the eigenvalues in a range, where the arguments settle it."""
    require_on_host("meig", values["meig"])
    plan.commands.append(Store(values["meig"], values["index_bytes"], values["count"]))


def _fetch(cells: View, address: int) -> None:
    size = cells.precision.size
    transfer(cells.plan, Cells.whole(address, 0, size, cells.rows * cells.cols, 1), cells.data, 0, 0, upload=False)


def _give_residuals(address: int, views: dict[str, View], plan: Plan) -> None:
    """Of A = U S V^H, or with fewer vectors than that needs, how far the norm of U S V^H is from that of S."""
    from clublas.operations.lapack.extras import svd_norms

    a, s = views["a"], views["s"]
    is_whole, found = s.rows == min(a.rows, a.cols), np.zeros((a.batch, 2), s.precision.dtype)
    if "u" in views:
        with plan.workspace(s.precision, 2, a.batch) as norms:
            svd_norms(a.batch, a, s, views["u"], views["v"], is_whole, norms)
            _fetch(norms, found.ctypes.data)
        plan.run()
    residuals = found[:, 0] if is_whole else abs(found[:, 0] - found[:, 1])
    host_array(address, 8, a.batch, 1, 1, 0).view(np.float64)[0] = residuals


def run(call: Call, values: Values, space: UnifiedPointers) -> None:
    """In place of Call.run."""
    plan, space.runs_whole = space.plan, False
    if residuals := values.get("residuals", 0):
        plan.decline()  # a plan cannot widen a result to a double
        require_on_host("residuals", residuals)
    views = call.bind(call.operands(values, plan) or [], values, space)
    given = values | {"work": _callers_workspace(plan, values["work"], values["lwork"]), "meig": None}
    if values.get("range") == "V":
        with plan.workspace(record(values["index_bytes"]), 1) as found:
            call.apply(given | {"meig": found}, views, space)
            _fetch(found, values["meig"])
    else:
        call.apply(given, views, space)
    if residuals:
        _give_residuals(residuals, views, plan)
    space.complete()
