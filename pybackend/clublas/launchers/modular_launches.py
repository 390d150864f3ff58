"""The launches of one modular product, C = alpha A B^T + beta C, on the tiles that its guard admits.

1. `measure` gives each line a scale, and its part of the error bound.
2. The guard multiplies one plane of magnitudes, and refuses each tile in which an element's bound is too large.
3. The residues are multiplied plane by plane, and `combine` rebuilds and stores the admitted tiles.

Steps 2 and 3 go block by block. That changes no bit: scales and tiles belong to the whole product, and sums are exact.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clublas.integers import ceil_div, greater, lesser, rounded
from clublas.launchers import blocking
from clublas.launchers.blocking import K_TILE, TILE_COLS, TILE_ROWS, Blocks, Shape, spans
from clublas.launchers.moduli import Moduli
from clublas.view import CONJUGATE, View

WORD, ALIGNMENT = 4, 256  # bytes
LINE_BYTES, CORNER_BYTES = 32, 8  # see kernels/modular/modular_common.fypp
SPLIT_LINES = 32  # that one work-group takes
MEASURED_LINES = 8
SECTOR = 64  # bytes of adjacent lines that `measure` reads together, at the least
COMBINED_CELLS = 4  # by one work-item
WGMMA_THREADS = 288


class Layout(NamedTuple):
    """The workspace: a head that lasts for the whole product, and then the guard's blocks or the residues'."""

    head: list[int]  # bytes of the Lines of A and of B, of the tiles' verdicts, and of three lists of tiles
    guard: Blocks
    residues: Blocks

    @staticmethod
    def within(room: int, shape: Shape, moduli: Moduli) -> "Layout | None":
        tall, wide = ceil_div(shape.m, TILE_ROWS), ceil_div(shape.n, TILE_COLS)
        lines = LINE_BYTES * TILE_ROWS * tall, LINE_BYTES * TILE_COLS * wide
        tables = WORD * tall * wide, *[CORNER_BYTES * (1 + tall * wide)] * 3
        head = [rounded(size, ALIGNMENT) for size in (*lines, *tables)]
        guard, residues = (blocking.fitting(shape, planes, room - sum(head)) for planes in (1, moduli.planes))
        return Layout(head, guard, residues) if guard and residues else None

    @property
    def size(self) -> int:
        return sum(self.head) + greater(sum(self.guard.sizes), sum(self.residues.sizes))


def _carved(scratch: View, sizes: Sequence[int]) -> list[View]:
    """A view for each of so many bytes, and one for the rest."""
    views = [scratch]
    for size in sizes:
        views.append(scratch._replace(offset=views[-1].offset + size // WORD))
    return views


class Launches:
    def __init__(self, a: View, b: View, c: View, shape: Shape, layout: Layout, scratch: View) -> None:
        self._a, self._b, self._c, self._shape, self._layout = a, b, c, shape, layout
        self._rows, cols, refused, self.needed, self.admitted, self._listed, self._rest = _carved(scratch, layout.head)
        self._cols = self._rows if shape.is_gram else cols
        self.refused = refused._replace(cs=ceil_div(shape.m, TILE_ROWS))

    def add(self, alpha: complex, beta: complex) -> None:
        m, n = self._shape[:2]
        self._measure(self._a, self._rows, TILE_ROWS)
        if not self._shape.is_gram:
            self._measure(self._b, self._cols, TILE_COLS)
        self._list(self.needed, 0, 0, m, n, clears=True)
        self._guard()
        self._list(self.admitted, 0, 0, m, n)
        self._sweep(self._layout.residues, self.admitted, (alpha, beta))

    def _guard(self) -> None:
        self._sweep(self._layout.guard, self.needed, ())

    def _launch(
        self,
        name: str,
        groups: int,
        views: Sequence[View],
        integers: Sequence[int] = (),
        scalars: Sequence[complex] = (),
        **variant: Any,
    ) -> None:
        plan, precision = self._c.plan, self._c.precision
        kernel = plan.device.kernel(f"modular_{name}", precision, "modular", moduli=Moduli(precision), **variant)
        plan.launch(kernel, groups, views, integers, scalars)

    def _measure(self, x: View, lines: View, tile: int) -> None:
        by_columns = x.rs == 1
        each = max(MEASURED_LINES, SECTOR // x.precision.size * by_columns)
        self._launch("measure", rounded(x.rows, tile) // each, (x, lines), by_columns=by_columns, lines=each)

    def _list(self, tiles: View, top: int, left: int, rows: int, cols: int, clears: bool = False) -> None:
        self._launch("list", 1, (self._c, self.refused, tiles), (top, left, rows, cols, int(clears)))

    def _split(self, x: View, lines: View, first: int, tiles: View, planes: View, for_guard: bool) -> None:
        """x begins at line `first`. Nothing is done if no tile is listed."""
        views = x, lines._replace(offset=lines.offset + first * (LINE_BYTES // WORD)), tiles, planes
        groups = ceil_div(x.rows, SPLIT_LINES) * ceil_div(x.cols, K_TILE)
        self._launch("split", groups, views, by_columns=x.rs == 1, for_guard=for_guard)

    def _sweep(self, blocks: Blocks, everywhere: View, scalars: Sequence[complex]) -> None:
        c, (m, n, *_) = self._c, self._shape
        is_whole = blocks.rows >= m and blocks.cols >= n
        tiles = everywhere if is_whole else self._listed
        for top, rows in spans(m, blocks.rows):
            has_a = False  # whether its planes hold these rows at every depth
            for left, cols in spans(n, blocks.cols):
                if not is_whole:
                    if top - (left + cols - 1) > c.kl or left - (top + rows - 1) > c.ku:
                        continue
                    self._list(tiles, top, left, rows, cols)
                kept = self._multiply(blocks, (top, left, rows, cols), tiles, everywhere, has_a)
                has_a = blocks.depth >= self._shape.k
                if scalars:
                    cells = rounded(rows, TILE_ROWS) * rounded(cols, TILE_COLS)
                    groups = cells // (COMBINED_CELLS * c.plan.device.tuning["modular"][c.precision.letter]["threads"])
                    self._launch("combine", groups, (c, tiles, kept, self._rows, self._cols), (), scalars)

    def _multiply(
        self, blocks: Blocks, block: tuple[int, int, int, int], tiles: View, everywhere: View, has_a: bool
    ) -> View:
        """One block of C, through all of k. Returns where its sums are kept."""
        a, b, k, device = self._a, self._b, self._shape.k, self._c.plan.device
        (top, left, rows, cols), for_guard = block, blocks.planes == 1
        for_a, for_b, kept, _ = _carved(self._rest, blocks.sizes)
        groups = lesser(device.units, ceil_div(rows, TILE_ROWS) * ceil_div(cols, TILE_COLS) * blocks.planes)
        way: dict[str, Any] = {"byte_mma": device.byte_mma} | (
            {"threads": WGMMA_THREADS} if device.byte_mma == "wgmma" else {}
        )
        for start, depth in spans(k, blocks.depth):
            of_a = for_a._replace(rows=rows, cols=depth, stride=blocks.rows * blocks.depth // WORD)
            if not has_a:
                self._split(a.block(top, start, rows, depth), self._rows, top, everywhere, of_a, for_guard)
            of_b = of_a
            if not blocks.shares_planes:
                of_b = for_b._replace(rows=cols, cols=depth, stride=blocks.cols * blocks.depth // WORD)
                self._split(b.block(left, start, cols, depth), self._cols, left, tiles, of_b, for_guard)
            planes = of_a.with_flags(a.flags & CONJUGATE), of_b.with_flags(b.flags & CONJUGATE)
            views = *planes, tiles, kept, self._rows, self._cols, self.refused
            stage = {"for_guard": for_guard, "resumes": start > 0, "judges": for_guard and start + depth == k}
            self._launch("multiply", groups, views, (top, 0 if blocks.shares_planes else left), (), **way, **stage)
        return kept
