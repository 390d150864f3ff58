"""Chooses how a product is cut up: which tile, and whether to split k.

The sizes may be symbolic, so the cost model is in integers and makes few comparisons. The core then evaluates it at
every call, and one plan serves all shapes that choose alike.
"""

from functools import reduce
from typing import NamedTuple

from clublas.device.device import Device
from clublas.device.tuning import Parameters
from clublas.integers import ceil_div, fixed, greater, lesser, rounded
from clublas.precision import Precision
from clublas.view import View

BAND = 16  # block columns that work-groups walk together
SHALLOWEST_SPLIT = 256
TRIANGLE_PERCENT = 55  # of a square's tiles that meet its triangle
# The cost model counts multiply-adds of one compute unit. These were fitted to sweeps of shapes on an H200.
TILE_DEPTH = 128  # a tile's start and store, as extra depth
SECOND_LAUNCH = 1_000_000
COMBINED_CELL = 100  # adding up one partial sum
DEEP_ENOUGH_FOR_CORNER = 1024
WORTH_A_CORE = 1 << 18  # multiply-adds, on a CPU
TILES_PER_CORE = 8  # of a triangle, whose tiles differ in their work


class Problem(NamedTuple):
    precision: Precision
    m: int
    n: int
    k: int
    batch: int
    is_plain: bool  # all of C is stored
    most_splits: int  # 0 if the launch must be the only one


class Tiling(NamedTuple):
    shape: Parameters
    tiles: int
    splits: int
    depth: int  # of one split
    corner: tuple[int, int] | None = None  # where the block begins that the launch leaves to a product of its own


def copy_width(*operands: View, size: int = 16) -> int:
    """Elements per access: `size` bytes if every line of every operand starts on such a boundary."""
    width, places = size // operands[0].precision.size, 0
    for view in operands:
        places |= view.offset | view.stride | (view.cs if view.rs == 1 else view.rs)
        if view.offsets is not None and (view.offsets % width).any():
            return 1
    return 1 if places % width else width


def _split(k: int, wanted: int) -> tuple[int, int]:
    depth = lesser(k, rounded(ceil_div(k, wanted), 32))
    return ceil_div(k, depth), depth


def for_batch(beta: complex, c: View, k: int) -> Tiling | None:
    """If the members are small enough for one of the tiles for batches."""
    for shape in c.plan.device.tuning["gemm"][c.precision.letter].get("batch_tiles", ()):
        if greater(greater(c.rows, c.cols), k) <= shape["order"] and (not shape["warms_c"] or beta == 0):
            return Tiling(shape, ceil_div(c.rows, shape["bm"]) * ceil_div(c.cols, shape["bn"]), 1, k)
    return None


def for_gpu(device: Device, problem: Problem) -> Tiling:
    precision, m, n, k, batch, is_plain, most = problem
    units, weight, may_split, options = device.units, 4 if precision.is_complex else 1, most > 1, []
    for shape in device.tuning["gemm"][precision.letter]["tiles"]:
        tiles, resident = ceil_div(m, shape["bm"]) * ceil_div(n, shape["bn"]), shape["resident"]
        busy = (tiles if is_plain else greater(1, (tiles * TRIANGLE_PERCENT + 50) // 100)) * batch
        filling = [greater(1, lesser(most, units * waves // busy)) for waves in sorted({1, resident}) * may_split]
        for splits, depth in [(1, k), *(_split(k, wanted) for wanted in filling)]:
            rounds = ceil_div(busy * splits, units)
            work = rounds * (shape["bm"] * shape["bn"]) * (depth * (resident * weight) + TILE_DEPTH)
            # A unit that has fewer than `resident` work-groups loses up to a quarter of its rate.
            cost = work * 400 // (round(100 * shape["speed"]) * lesser(4 * resident, 3 * resident + rounds))
            cost += lesser(splits - 1, 1) * (SECOND_LAUNCH + COMBINED_CELL * m * n * splits // units)
            options.append((cost, Tiling(shape, tiles, splits, depth)))
    least = reduce(lesser, (cost for cost, _ in options))
    best = next(tiling for cost, tiling in options if cost == least)
    return _without_stragglers(best, units, m, n) if is_plain and most else best


def _without_stragglers(tiling: Tiling, units: int, m: int, n: int) -> Tiling:
    """A few tiles beyond the last full round would keep the device waiting for a whole one. They are the last in
    the walk, a corner of C, which on its own gets smaller tiles or a split."""
    bm, bn, slots = tiling.shape["bm"], tiling.shape["bn"], units * tiling.shape["resident"]
    if tiling.splits > 1 or tiling.depth < DEEP_ENOUGH_FOR_CORNER or tiling.tiles < slots:
        return tiling
    tall, wide = ceil_div(m, bm), ceil_div(n, bn)
    across = (wide - 1) % BAND + 1
    rows = ceil_div(tiling.tiles % slots, across)
    if not 0 < rows <= lesser(tall, slots // 2 // across):
        return tiling
    return tiling._replace(tiles=tiling.tiles - rows * across, corner=((tall - rows) * bm, (wide - across) * bn))


def for_cpu(device: Device, problem: Problem) -> Tiling:
    """Tiles are as large as an even share of the work allows, since each packs its operands for itself."""
    precision, m, n, k, batch, is_plain, most = problem
    parameters = device.tuning["gemm"][precision.letter]
    mr, nr = 2 * device.vector_bytes // precision.size, 3 if precision.is_complex else 6
    workers = greater(1, lesser(device.units, m * n * k * batch // WORTH_A_CORE))
    splits, depth = _split(k, lesser(most, workers)) if most > 1 and m * n <= 128 * 128 else (1, k)
    wanted = fixed(ceil_div(workers, batch * splits) * (1 if is_plain or workers == 1 else TILES_PER_CORE))
    wide = min((d for d in range(1, wanted + 1) if wanted % d == 0), key=lambda d: m * d + n * (wanted // d))
    rows = rounded(ceil_div(m * wide, wanted), mr)
    cols = rounded(ceil_div(n, rounded(ceil_div(n, parameters["nc"]), wide)), nr)
    mc, kc = lesser(rounded(parameters["mc"], mr), rows), greater(1, lesser(parameters["kc"], depth))

    def packed_size() -> int:
        pad = 64 // precision.size
        return rounded((mc + cols) * kc + (mc // mr + cols // nr) * pad, pad)

    room = device.memory.workspace // 2 // precision.size
    while workers * packed_size() > room and (workers, mc, cols, kc) != (1, mr, nr, 1):
        workers = ceil_div(workers, 2) if kc <= 16 else workers
        mc, cols, kc = rounded(mc // 2, mr), rounded(cols // 2, nr), ceil_div(kc, 2)
    tiles = ceil_div(m, rows) * ceil_div(n, cols)
    workers = lesser(workers, tiles * batch * splits)
    return Tiling({"workers": workers, "packed": packed_size(), "sizes": (rows, cols, mc, kc)}, tiles, splits, depth)
