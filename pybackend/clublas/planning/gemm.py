"""Launches the GEMM kernels: which tile, and whether to split k."""

from math import inf, isqrt
from typing import Any, NamedTuple

from clublas.precision import Precision
from clublas.runtime.lane import Lane
from clublas.runtime.memory import rounded
from clublas.runtime.tuning import SHAPES, Parameters, tile_threads
from clublas.view import View, dense

BAND = 16  # block columns that work-groups walk together
SHALLOWEST_SPLIT = 256
# For the cost model, in multiply-adds of one compute unit: a tile's start and store, as extra depth; a second launch.
TILE_DEPTH, LAUNCH = 128, 1_000_000


class Plan(NamedTuple):
    shape: Parameters
    tiles: int
    splits: int
    depth: int  # of one split
    corner: tuple[int, int] | None = None  # where the block begins that the launch leaves to a product of its own


def _split(k: int, splits: int) -> tuple[int, int]:
    depth = rounded(-(-k // splits), 32) if splits > 1 else k
    return (-(-k // depth) if depth else 1), depth


def _plan_gpu(lane: Lane, precision: Precision, m: int, n: int, k: int, batch: int, share: float, most: int) -> Plan:
    units, weight, plans = lane.programs.units, 4 if precision.is_complex else 1, []
    for shape in lane.programs.tuning["gemm"][precision.letter]["tiles"]:
        tiles = -(-m // shape["bm"]) * -(-n // shape["bn"])
        busy = max(1, round(tiles * share)) * batch
        for wanted in {1, *(max(1, min(most, units * waves // busy)) for waves in (1, shape["resident"]))}:
            splits, depth = _split(k, wanted)
            rounds = -(-busy * splits // units)
            speed = shape["speed"] * min(1, (3 + rounds / shape["resident"]) / 4)
            cost = rounds * shape["bm"] * shape["bn"] * (depth + TILE_DEPTH / shape["resident"] / weight) / speed
            if splits > 1:
                cost += (LAUNCH + 100 * m * n * splits / units) / weight
            plans.append((cost, Plan(shape, tiles, splits, depth)))
    best = min(plans, key=lambda pair: pair[0])[1]
    return _without_stragglers(best, units, m, n) if share == 1 and most else best


def _without_stragglers(plan: Plan, units: int, m: int, n: int) -> Plan:
    """A few tiles beyond the last full round would keep the device waiting for a whole one. They are the last in
    the walk, a corner of C, which on its own gets smaller tiles or a split."""
    bm, bn, slots = plan.shape["bm"], plan.shape["bn"], units * plan.shape["resident"]
    tall, wide = -(-m // bm), -(-n // bn)
    across = (wide - 1) % BAND + 1
    rows = -(-(plan.tiles % slots) // across)
    if plan.splits > 1 or plan.depth < 1024 or plan.tiles < slots or not 0 < rows <= min(tall, slots // 2 // across):
        return plan
    return plan._replace(tiles=plan.tiles - rows * across, corner=((tall - rows) * bm, (wide - across) * bn))


def _plan_cpu(lane: Lane, precision: Precision, m: int, n: int, k: int, batch: int, share: float, most: int) -> Plan:
    """Tiles are as large as an even share of the work allows, since each packs its operands for itself."""
    programs = lane.programs
    parameters = programs.tuning["gemm"][precision.letter]
    mr, nr = 2 * programs.vector_bytes // precision.size, 3 if precision.is_complex else 6
    workers = max(1, min(programs.units, m * n * k * batch >> 18))
    splits, depth = _split(k, max(1, min(most, workers)) if m * n <= 128 * 128 else 1)
    wanted = -(-workers // (batch * splits)) * (1 if share == 1 or workers == 1 else 8)
    wide = min((d for d in range(1, wanted + 1) if wanted % d == 0), key=lambda d: m * d + n * wanted / d)
    rows = rounded(-(-m * wide // wanted), mr)
    cols = rounded(-(-n // rounded(-(-n // parameters["nc"]), wide)), nr)
    mc, kc = min(rounded(parameters["mc"], mr), rows), max(1, min(parameters["kc"], depth))

    def packed_size() -> int:
        pad = 64 // precision.size
        return rounded((mc + cols) * kc + (mc // mr + cols // nr) * pad, pad)

    room = lane.memory.workspace // 2 // precision.size
    while workers * packed_size() > room and (workers, mc, cols, kc) != (1, mr, nr, 1):
        workers = -(-workers // 2) if kc <= 16 else workers
        mc, cols, kc = rounded(mc // 2, mr), rounded(cols // 2, nr), -(-kc // 2)
    tiles = -(-m // rows) * -(-n // cols)
    workers = min(workers, tiles * batch * splits)
    return Plan({"workers": workers, "packed": packed_size(), "sizes": (rows, cols, mc, kc)}, tiles, splits, depth)


def _copy_width(*operands: View) -> int:
    """Elements per asynchronous copy: 16 bytes if every line of every operand starts on such a boundary."""
    width = 16 // operands[0].precision.size
    for view in operands:
        if (view.offset | view.stride | (view.cs if view.rs == 1 else view.rs)) % width:
            return 1
        if view.offsets is not None and (view.offsets % width).any():
            return 1
    return width


def _launch(
    name: str, plan: Plan, slices: int, views: tuple[View, ...], integers: tuple[int, int], scalars: Any
) -> None:
    a, b, c, members = views
    lane, precision, shape = c.lane, c.precision, plan.shape
    variant: dict[str, Any] = {"listed": members is not c}
    if name == "gemm_cpu":
        packed = lane.workspace(precision, shape["packed"], shape["workers"], "packed")
        views = (*views, packed, dense(lane, precision, lane.counter, 1))
        kernel = lane.programs.kernel(name, precision, "gemm", **variant)
        lane.launch(kernel, shape["workers"], views, (*integers, slices, *shape["sizes"]), scalars)
        return
    variant |= {size: shape[size] for size in SHAPES[name]}
    variant |= {"band": BAND}
    variant |= {"threads": tile_threads(shape), "a_by_columns": a.rs == 1, "b_by_columns": b.rs == 1}
    if name == "gemm_tensor":
        variant["copy"] = min(_copy_width(a, b), min(shape["bm"], shape["bn"]) * shape["bk"] // variant["threads"])
        variant["is_deep"] = plan.depth >= lane.programs.tuning["gemm"][precision.letter].get("deep", inf)
    lane.launch(lane.programs.kernel(name, precision, "gemm", **variant), plan.tiles * slices, views, integers, scalars)


def product(alpha: complex, a: View, b: View, beta: complex, c: View, members: View | None = None) -> None:
    """C = alpha A B + beta C on the stored cells of C, for dense A and B. A listed batch has `members`."""
    b = b.T
    if not c.by_columns:
        a, b, c = b, a, c.T
    lane, precision, m, n = c.lane, c.precision, c.rows, c.cols
    k = a.cols if alpha != 0 else 0
    if not k:
        alpha, a, b = 0, c._replace(cols=0), c._replace(cols=0)
    programs = lane.programs
    name = programs.tuning["gemm"][precision.letter]["kernel"]
    may_split, is_plain = c.batch == 1 and members is None, c.is_dense and not c.flags
    key = ("gemm", precision, m, n, k, c.batch, is_plain, may_split)
    plan = programs.plans.get(key)
    if plan is None:
        room = lane.memory.workspace // 2 // (m * n * precision.size)
        most = max(1, min(k // SHALLOWEST_SPLIT, room)) if may_split else 0  # 0: the launch must be the only one
        planner = _plan_cpu if name == "gemm_cpu" else _plan_gpu
        plan = programs.remember(key, planner(lane, precision, m, n, k, c.batch, 1 if is_plain else 0.55, most))
    if plan.splits == 1:
        _launch(name, plan, c.batch, (a, b, c, members or c), (k, 0), (alpha, beta))
        if plan.corner:
            i, j = plan.corner
            product(alpha, a.row_range(i, m - i), b.row_range(j, n - j).T, beta, c.block(i, j, m - i, n - j))
        return
    parts = lane.workspace(precision, m, n * plan.splits)._replace(cols=n, kl=c.kl, ku=c.ku, stride=m * n)
    a, b = (view._replace(cols=plan.depth, stride=plan.depth * view.cs) for view in (a, b))
    _launch(name, plan, plan.splits, (a, b, parts, parts), (k, plan.depth), (1, 0))
    combine = programs.kernel("gemm_combine", precision, "gather")
    lane.launch(combine, -(-m * n // 32), (parts, c), (plan.splits,), (alpha, beta))


def copy(alpha: complex, a: View, b: View) -> None:
    """B = alpha A, where B is dense."""
    if not b.by_columns:
        a, b = a.T, b.T
    kernel = b.lane.programs.kernel("matrix_copy", b.precision, "matrix_copy")
    b.lane.launch(kernel, -(-b.rows // 32) * -(-b.cols // 32), (a, b), (), (alpha,))


def largest_expansion(a: View) -> int:
    """The highest order of a mirrored matrix that `expanded` takes."""
    return isqrt(a.lane.memory.workspace // a.precision.size)


def expanded(a: View) -> View:
    """A dense copy in the workspace."""
    result = a.lane.workspace(a.precision, a.rows, a.cols, "expansion")
    copy(1, a, result)
    return result
