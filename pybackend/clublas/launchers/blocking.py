"""Cuts a modular product into blocks that fit its workspace."""

from collections.abc import Iterator
from typing import NamedTuple

from clublas.integers import ceil_div, lesser, rounded

TILE_ROWS, TILE_COLS, K_TILE = 256, 128, 128  # as in kernels/gemm/gate.fypp and kernels/modular/modular_common.fypp
DEEPEST = 32768  # a sum of so many products of bytes fits 31 bits
GUARD_SUM_BYTES = 8


class Shape(NamedTuple):
    m: int
    n: int
    k: int
    is_gram: bool = False  # whether A and B have the same lines, as in syrk and herk
    is_triangle: bool = False


class Blocks(NamedTuple):
    """The size of a block, in whole tiles and k-tiles."""

    rows: int
    cols: int
    depth: int
    planes: int
    kept_bytes: int  # for each element of C
    shares_planes: bool  # whether A's planes serve for B too

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The bytes of A's planes, of B's, and of the sums that are kept."""
        per_line = self.planes * self.depth
        of_b = 0 if self.shares_planes else per_line * self.cols
        return per_line * self.rows, of_b, self.kept_bytes * self.rows * self.cols


def spans(total: int, most: int) -> Iterator[tuple[int, int]]:
    """The start and length of each piece."""
    start = 0
    while start < total:
        yield start, lesser(most, total - start)
        start += most


def cut(shape: Shape, planes: int, down: int = 1, across: int = 1, deep: int = 1) -> Blocks:
    """In so many pieces along m, n and k, and more along k if the sums need it. One plane is the guard's."""
    rows, cols = rounded(ceil_div(shape.m, down), TILE_ROWS), rounded(ceil_div(shape.n, across), TILE_COLS)
    depth = rounded(ceil_div(shape.k, deep * ceil_div(shape.k, DEEPEST)), K_TILE)
    kept_bytes = planes if planes > 1 else GUARD_SUM_BYTES if depth < shape.k else 0
    return Blocks(rows, cols, depth, planes, kept_bytes, shape.is_gram and down == 1)


def fitting(shape: Shape, planes: int, room: int) -> Blocks | None:
    """Large blocks that need at most `room` bytes, unless one tile and k-tile need more."""
    pieces = [1, 1, 1]
    while sum((blocks := cut(shape, planes, *pieces)).sizes) > room:
        # A cut in m means splitting B once more. Cuts in k cost little, and those in n nothing until k has one.
        lengths = [
            blocks.rows if blocks.rows > TILE_ROWS else 0,
            blocks.cols * (4 if blocks.depth >= shape.k else 1) if blocks.cols > TILE_COLS else 0,
            blocks.depth // 4 if blocks.depth > K_TILE else 0,
        ]
        if not any(lengths):
            return None
        pieces[lengths.index(max(lengths))] *= 2
    return blocks
