"""Chooses QR's blocks, and launches the kernels that factor a panel (kernels/factor/qr_common.fypp)."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isqrt
from typing import NamedTuple

from clublas.device.tuning import Parameters
from clublas.integers import ceil_div, greater, lesser, power_of_two, rounded
from clublas.launchers import subpanels, vectors
from clublas.plans.nested import repeated
from clublas.precision import record
from clublas.view import View, dense

MOST_TILES_ALONE = 8  # where groups may not wait, a taller panel takes a launch for each column
PATIENCE = 1 << 16  # looks at the counter: some 30 ms on an H100
BLOCK, WIDEST_BLOCK = 256, 1024  # columns; a block beyond the first is factored by halves
BLOCKS_ACROSS = 4  # of what is updated, at the least
WORTH_OVERLAPPING = 1 << 19  # cells that are updated
CELLS_FOR_A_MEMBER, TALLEST_MEMBER = 1024, 4096
IN_PLACE = 256  # a wider T multiplies in place, as a triangle


class Block(NamedTuple):
    """Columns that are factored together, from their first diagonal element down."""

    v: View
    tau: View
    head: View  # the square at their top, as it will be in the end
    t: View  # T^H, where Q = I - V T V^H
    mailbox: View  # a counter for each column, and then the messages
    above: int = 0  # rows of the outermost block that are over these

    def part(self, at: int, width: int) -> "Block":
        v, head = (x.block(at, at, x.rows - at, width) for x in (self.v, self.head))
        t = self.t.block(at, at, width, width)
        return Block(v, self.tau.row_range(at, width), head, t, self.mailbox, self.above + at)

    def moved(self, v: View, tau: View) -> "Block":
        """The same workspace, for columns that are no more and no longer."""
        head, t = (dense(v.plan, v.precision, square.data, v.cols, v.cols) for square in (self.head, self.t))
        return Block(v, tau, head, t, self.mailbox)


def _tile(a: View) -> Parameters:
    return a.plan.device.tuning["qr"][a.precision.letter]


def _room(a: View) -> int:
    """In elements. The products take as much again."""
    return a.plan.device.memory.workspace // a.precision.size


def block_width(c: View) -> int:
    """How many reflectors to apply to `c` at once. Four squares of that order fit the workspace."""
    wanted = lesser(greater(BLOCK, lesser(c.rows, c.cols) // BLOCKS_ACROSS), WIDEST_BLOCK)
    return power_of_two(lesser(wanted, isqrt(_room(c) // 4)))


def is_worth_looking_ahead(a: View, width: int) -> bool:
    """Whether to factor the first columns of `a` while the rest are updated. That takes two squares more."""
    if not a.plan.device.overlaps_kernels or 8 * width * width > _room(a):
        return False
    return a.rows * (a.cols - width) >= WORTH_OVERLAPPING


def orthogonal_width(q: View) -> int:
    """The same for forming Q. Blocks as wide as Q is high would double its distance from orthogonal."""
    return lesser(block_width(q), power_of_two(greater(4, q.rows // 3)))


def part_width(v: View) -> int | None:
    """Of the parts of a block, unless it is a panel."""
    panel: int = _tile(v)["width"]
    if subpanels.fit("qr", v):
        panel = max(panel, min(_tile(v)["widest"], power_of_two(v.plan.device.units)))
    return power_of_two(v.cols - 1) if v.cols > BLOCK else panel if v.cols > panel else None


def strip_width(t: View, c: View) -> int:
    """How many of the columns of `c` have room for their products with V and T, beside two squares."""
    most = (_room(t) // t.rows - 2 * t.rows) // (1 if t.rows > IN_PLACE else 2)
    grain = lesser(BLOCK, t.rows)
    return ceil_div(c.cols, ceil_div(c.cols, most // grain * grain) * grain) * grain


def _message_words(v: View) -> int:
    """In the mailbox, for each sender."""
    return 2 * int(_tile(v)["width"]) * v.precision.size // 4


def _groups(v: View) -> int:
    device, tiles = v.plan.device, ceil_div(v.rows, _tile(v)["rows"])
    if device.has_cpu_kernels or tiles <= (1 if device.groups_run_together else MOST_TILES_ALONE):
        return 1
    return greater(1, lesser(tiles + 1, min(device.units, device.memory.workspace // 8 // (8 * _message_words(v)) - 1)))


@contextmanager
def block(v: View, tau: View) -> Iterator[Block]:
    plan, precision, width, groups = v.plan, v.precision, v.cols, _groups(v)
    counters = rounded(width, 32)  # words, so that the messages begin a cache line
    with (
        plan.workspace(precision, width, width) as head,
        plan.workspace(precision, width, width) as t,
        plan.workspace(record(8), counters + (groups + 1) * _message_words(v) if groups > 1 else 0) as mailbox,
    ):
        yield Block(v, tau, head, t, mailbox._replace(offset=counters))


def prepare(block: Block) -> None:
    vectors.clear(block.t._replace(rows=block.t.rows * block.t.cols))
    if _groups(block.v) > 1:
        vectors.clear(block.mailbox)


def _headroom(v: View) -> int:
    """Bits that bring a scaled column's norm under 1."""
    return v.rows.bit_length() // 2 + 2


def _launch(panel: Block, first: int, last: int) -> None:
    v, tau, head, t, mailbox, above = panel
    kernel = v.plan.device.kernel("qr_gpu", v.precision, "qr")
    views = v, head, t, tau, mailbox, mailbox._replace(offset=above)
    v.plan.launch(kernel, _groups(v), views, (above, first, last, PATIENCE, _headroom(v)))


@repeated
def _launch_columns(j: int, panel: Block) -> None:
    _launch(panel, j, j)


@repeated
def _launch_subpanels(index: int, panel: Block, held: View) -> None:
    v, tau, head, t, _, above = panel
    kernel, width = subpanels.of("qr", v)[:2]
    v.plan.launch(kernel, v.cols, (v, held, head, t, tau), (above, index * width, _headroom(v)))


def factor_panel(panel: Block) -> None:
    v, tau, head, t, above = *panel[:4], panel.above
    if v.plan.device.has_cpu_kernels:
        v.plan.launch(v.plan.device.kernel("qr_cpu", v.precision, "map"), 1, (v, head, t, tau), (above,))
    elif subpanels.fit("qr", v):
        _, width, launches = subpanels.of("qr", v)
        with v.plan.workspace(v.precision, 2 * width * v.rows + v.cols * v.cols) as held:
            _launch_subpanels(launches, panel, held)
    elif v.plan.device.groups_run_together or _groups(v) == 1:
        _launch(panel, 0, v.cols)
    else:
        _launch_columns(v.cols + 1, panel)


def takes_members(a: View) -> bool:
    """Whether one work-group for each member of a batch is the quicker way."""
    return a.rows * a.cols <= CELLS_FOR_A_MEMBER * a.batch and a.rows <= TALLEST_MEMBER


def on_members(a: View, tau: View, c: View | None = None, is_adjoint: bool = True) -> None:
    """Factors them or, given C, multiplies that by their Q."""
    kernel = a.plan.device.kernel("batched_qr", a.precision, "map")
    a.plan.launch(kernel, a.batch, (a, tau, c or a), (int(c is None), int(is_adjoint)))
