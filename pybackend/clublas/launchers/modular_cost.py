"""Whether the modular product is the faster one. Times are in nanoseconds, and the rates are in tuning.toml."""

from clublas.device.device import Device
from clublas.integers import ceil_div, greater, lesser
from clublas.launchers.blocking import K_TILE, TILE_COLS, TILE_ROWS, Blocks, Shape
from clublas.precision import Precision

CLEAR_GAIN = 103  # percent, besides the 0 to 5 by which the model overrates the modular product's time
# Fitted to an H100. A tile's start and store, in k-tiles: of a residue's product, and of the guard's.
TILE_K_TILES, GUARD_TILE_K_TILES, SHALLOWEST_K_TILES = 2, 5, 3
FEWEST_LINES = 1024  # an operand with fewer takes as long to read, since it leaves the device partly idle
GUARD_READS = 2  # of each operand: for its norms, and for its magnitudes


def flops(shape: Shape, precision: Precision) -> int:
    return shape.m * shape.n * shape.k * ((8 if precision.is_complex else 2) // (2 if shape.is_triangle else 1))


def _tiles(shape: Shape, rows: int, cols: int) -> int:
    tall, wide = ceil_div(shape.m, rows), ceil_div(shape.n, cols)
    return (tall + 1) * wide // 2 if shape.is_triangle else tall * wide


def _native_rate(device: Device, precision: Precision) -> int:
    rates = device.tuning["modular"][precision.letter]
    return max(1, int(rates["native_flops"] * 100 // rates["advantage"]))


def native_time(device: Device, precision: Precision, shape: Shape) -> int:
    """On whole tiles. If there are several rounds of them, the last leaves the device idle for a quarter of one."""
    tile = device.tuning["gemm"][precision.letter]["tiles"][0]
    tiles = _tiles(shape, tile["bm"], tile["bn"])
    tiles += lesser(greater(tiles - device.units, 0), device.units // 4)
    return flops(Shape(tiles * tile["bm"], tile["bn"], shape.k), precision) // _native_rate(device, precision)


def modular_time(device: Device, precision: Precision, shape: Shape, blocks: Blocks) -> int:
    rates, (m, n, k, *_) = device.tuning["modular"][precision.letter], shape
    down, across, deep = ceil_div(m, blocks.rows), ceil_div(n, blocks.cols), ceil_div(k, blocks.depth)
    of_a, of_b = greater(m, FEWEST_LINES) * k, greater(n, FEWEST_LINES) * k
    split = of_a * (1 if deep == 1 else across) + of_b * down
    operands = (of_a + of_b) * (GUARD_READS * precision.size + 1) + split * (precision.size + blocks.planes)
    tiles = _tiles(shape, TILE_ROWS, TILE_COLS)
    rounds = ceil_div(tiles * blocks.planes, device.units * down * across) * down * across * deep
    k_tiles = rounds * (greater(blocks.depth // K_TILE, SHALLOWEST_K_TILES) + TILE_K_TILES)
    k_tiles += ceil_div(tiles, device.units) * (ceil_div(k, K_TILE) + GUARD_TILE_K_TILES)
    result = tiles * (TILE_ROWS * TILE_COLS * (precision.size + blocks.planes))
    time: int = rates["start"] + (down * across * deep - 1) * rates["block"] + k_tiles * rates["k_tile"]
    traffic: int = operands // rates["split_bytes"] + result // rates["combine_bytes"]
    return time + traffic


def is_small(device: Device, precision: Precision, shape: Shape) -> bool:
    """One comparison, which is all that a small call pays."""
    start: int = device.tuning["modular"][precision.letter]["start"]
    return flops(shape, precision) < start * _native_rate(device, precision)


def gains(
    device: Device, precision: Precision, shape: Shape, blocks: Blocks, on_loan: bool = False, percent: int = CLEAR_GAIN
) -> bool:
    """On a caller's queue, the memory is `on_loan` for the one call."""
    loan: int = device.tuning["modular"][precision.letter]["loan"] if on_loan else 0
    return (modular_time(device, precision, shape, blocks) + loan) * percent < native_time(
        device, precision, shape
    ) * 100
