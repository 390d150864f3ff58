"""Chooses how a product is cut up: which tile, and whether to split k.

The sizes may be symbolic, so the cost model is in integers, and its choice is a number. The core evaluates it at
every call, and one plan serves every tile.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from clublas.device.device import Device
from clublas.device.tuning import Parameters
from clublas.integers import ceil_div, fixed, greater, is_equal, is_less, lesser, nth, pick, rounded
from clublas.precision import Precision
from clublas.view import View

BAND = 16  # block columns that work-groups walk together
SHALLOWEST_SPLIT = 128
MOST_TILES, MOST_SPLITS = 8, 2048  # bounds of the indices that an option carries
COMMON_CELLS = 64 * 64  # of a tile that is fair at every size
TRIANGLE_PERCENT = 55  # of a square's tiles that meet its triangle
# The cost model counts multiply-adds of one compute unit. These were fitted to sweeps of shapes on an H200.
TILE_DEPTH = 96  # a tile's start and store, as extra depth
SECOND_LAUNCH = 2_000_000
COMBINED_CELL = 70  # adding up one partial sum
DEEP_ENOUGH_FOR_CORNER = 1024
WORTH_A_CORE = 1 << 18  # multiply-adds, on a CPU
TILES_PER_CORE = 8  # of a triangle, whose tiles differ in their work


class Problem(NamedTuple):
    precision: Precision
    m: int
    n: int
    k: int
    batch: int
    is_plain: int  # 1 if all of C is stored, else 0
    most_splits: int  # 0 if the launch must be the only one


class Tiling(NamedTuple):
    shapes: Sequence[Parameters]
    chosen: int  # among those
    tiles: int
    splits: int
    depth: int  # of one split
    corner: tuple[int, int] | None = None  # where the block begins that the launch leaves to a product of its own


def is_aligned(*operands: View, size: int = 16) -> int:
    """1 if every line of every operand starts on a multiple of `size` bytes, else 0."""
    width, places = size // operands[0].precision.size, 0
    for view in operands:
        places |= view.offset | view.stride | pick(is_equal(view.rs, 1), view.cs, view.rs)
    return 1 - lesser(1, places % width)


def _split(k: int, wanted: int) -> tuple[int, int]:
    depth = lesser(k, rounded(ceil_div(k, wanted), 32))
    return greater(1, ceil_div(k, greater(1, depth))), depth


def for_batch(beta: complex, c: View, k: int) -> Tiling | None:
    """If the members are small enough for one of the tiles for batches."""
    for shape in c.plan.device.tuning["gemm"][c.precision.letter].get("batch_tiles", ()):
        if greater(greater(c.rows, c.cols), k) <= shape["order"] and (not shape["warms_c"] or beta == 0):
            return Tiling([shape], 0, ceil_div(c.rows, shape["bm"]) * ceil_div(c.cols, shape["bn"]), 1, k)
    return None


def _options(device: Device, problem: Problem, shape: Parameters, may_split: bool) -> Iterator[tuple[int, int]]:
    """The cost of each way to use a tile, and into how many parts it would like to split k."""
    precision, m, n, k, batch, is_plain, most = problem
    units, weight, resident = device.units, 4 if precision.is_complex else 1, shape["resident"]
    tiles = ceil_div(m, shape["bm"]) * ceil_div(n, shape["bn"])
    busy = greater(1, (tiles * pick(is_plain, 100, TRIANGLE_PERCENT) + 50) // 100) * batch
    filling = [greater(1, lesser(most, units * waves // busy)) for waves in sorted({1, resident}) if may_split]
    for wanted, splits, depth in [(1, 1, k), *((wanted, *_split(k, wanted)) for wanted in filling)]:
        rounds = ceil_div(busy * splits, units)
        work = rounds * (shape["bm"] * shape["bn"]) * (depth * (resident * weight) + TILE_DEPTH)
        # A unit that has fewer than `resident` work-groups loses up to a quarter of its rate.
        cost = work * 400 // (round(100 * shape["speed"]) * lesser(4 * resident, 3 * resident + rounds))
        yield cost + lesser(splits - 1, 1) * (SECOND_LAUNCH + COMBINED_CELL * m * n * splits // units), wanted


def for_gpu(device: Device, problem: Problem) -> Tiling:
    """Each option is one number, of its cost, its tile and its split, so that the least says all three."""
    precision, m, n, k, _, is_plain, most = problem
    shapes, may_split = device.tuning["gemm"][precision.letter]["tiles"], most > 1
    least = reduce(
        lesser,
        (
            cost * (MOST_TILES * MOST_SPLITS) + (index * MOST_SPLITS + wanted)
            for index, shape in enumerate(shapes)
            for cost, wanted in _options(device, problem, shape, may_split)
        ),
    )
    chosen = least // MOST_SPLITS % MOST_TILES
    bm, bn, resident = (nth([shape[name] for shape in shapes], chosen) for name in ("bm", "bn", "resident"))
    tall, wide = ceil_div(m, bm), ceil_div(n, bn)
    tiling = Tiling(shapes, chosen, tall * wide, *(_split(k, least % MOST_SPLITS) if may_split else (1, k)))
    if not may_split:
        return tiling
    # A few tiles beyond the last full round would keep the device waiting for a whole one. They are the last in
    # the walk, a corner of C, which on its own gets smaller tiles or a split.
    slots, across = device.units * resident, (wide - 1) % BAND + 1
    rows = ceil_div(tiling.tiles % slots, across)
    is_worth = (
        is_plain * is_equal(tiling.splits, 1) * is_less(DEEP_ENOUGH_FOR_CORNER - 1, k) * is_less(slots, tiling.tiles)
    )
    if not is_worth * rows * (1 - is_less(lesser(tall, slots // 2 // across), rows)):
        return tiling
    return tiling._replace(tiles=tiling.tiles - rows * across, corner=((tall - rows) * bm, (wide - across) * bn))


def in_form(form: str, tiling: Tiling, c: View) -> Iterator[tuple[Tiling, tuple[int, int, int, int]]]:
    """The launches for a "gated", "placed" or "listed" product, and the block of C that each has.

    These forms are too rare to earn a kernel for each tile. Bits depend on how k is split, and not on the tile.
    """
    m, n, shapes = c.rows, c.cols, c.plan.device.tuning["gemm"][c.precision.letter].get("tiles")
    if not form or not shapes or (form == "listed" and tiling.shapes is not shapes):
        yield tiling, (0, 0, m, n)
        return
    common = next((shape for shape in shapes if shape["bm"] * shape["bn"] <= COMMON_CELLS), shapes[-1])
    few, chosen = [shapes[0] if form == "gated" else common], 0
    if form == "listed" and common is not shapes[-1]:
        few, chosen = [common, shapes[-1]], is_equal(tiling.chosen, len(shapes) - 1)
    bm, bn = (nth([shape[name] for shape in few], chosen) for name in ("bm", "bn"))
    i, j = tiling.corner or (m, n)
    for left, rows, cols in [(0, m, j), (j, i, n - j)] if tiling.corner else [(0, m, n)]:
        if rows and cols:
            tiles = ceil_div(rows, bm) * ceil_div(cols, bn)
            yield tiling._replace(shapes=few, chosen=chosen, tiles=tiles), (0, left, rows, cols)


def for_cpu(device: Device, problem: Problem) -> Tiling:
    """Tiles are as large as an even share of the work allows, since each packs its operands for itself."""
    precision, m, n, k, batch, is_plain, most = problem
    parameters = device.tuning["gemm"][precision.letter]
    mr, nr = 2 * device.vector_bytes // precision.size, 3 if precision.is_complex else 6
    workers = greater(1, lesser(device.units, m * n * k * batch // WORTH_A_CORE))
    splits, depth = _split(k, pick(is_less(128 * 128, m * n), 1, greater(1, lesser(most, workers))))
    wanted = fixed(ceil_div(workers, batch * splits) * pick(is_plain | is_equal(workers, 1), 1, TILES_PER_CORE))
    ways = ((m * d + n * (wanted // d)) * (wanted + 1) + d for d in range(1, wanted + 1) if wanted % d == 0)
    wide = reduce(lesser, ways) % (wanted + 1)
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
    return Tiling(
        [{"workers": workers, "packed": packed_size(), "sizes": (rows, cols, mc, kc)}], 0, tiles, splits, depth
    )
