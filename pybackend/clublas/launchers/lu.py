"""Launches the kernels of LU. `first` says where on the whole matrix's diagonal a piece of it begins."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from clublas.device.tuning import Parameters
from clublas.integers import ceil_div, greater, lesser, rounded
from clublas.launchers import subpanels, vectors
from clublas.plans.nested import repeated
from clublas.precision import PRECISIONS, record
from clublas.view import View

HELPERS = 64  # work-items of a group that hold no row of a panel
MOST_GROUPS = 128  # that share a panel
PATIENCE = 1 << 15  # looks at the counter before a group takes a shared panel alone: about as long as that would take
WORTH_OVERLAPPING = 12 << 20  # bytes that are updated
STRIP_PANELS, WIDEST_STRIP = 4, 4096  # the latter keeps a mailbox's rounds within a tag's 16 bits
OFFER_HEAD = 16  # bytes; see kernels/factor/lu_column.fypp
ROW_BYTES = 512  # the most that a row of a panel has


def _parameters(a: View) -> Parameters:
    return a.plan.device.tuning["lu"][a.precision.letter]


def _mailbox_words(a: View, width: int, groups: int) -> int:
    """See kernels/factor/lu_exchange.fypp. The counters come last."""
    return 4 * MOST_GROUPS + groups * width * a.precision.size + ceil_div(a.cols, 2)


def _most_groups(a: View) -> int:
    """0 where work-groups must not wait for each other."""
    device = a.plan.device
    if not device.groups_run_together:
        return 0
    return min(MOST_GROUPS, device.units, device.memory.workspace // 2 // (8 * ROW_BYTES))


def _holders(a: View) -> int:
    """Work-items of a group that each hold a row."""
    return max(1, int(_parameters(a)["threads"]) - HELPERS)


def _fits_registers(a: View) -> bool:
    return a.rows <= _most_groups(a) * _holders(a)


def _goes_by_launches(a: View) -> bool:
    """Whether a panel's work-groups hear of each other only from one launch to the next."""
    return not (a.plan.device.has_cpu_kernels or a.plan.device.groups_run_together)


def panel_width(a: View) -> int:
    return int(_parameters(a)["width_in_registers" if _fits_registers(a) or subpanels.fit("lu", a) else "width"])


def is_strip(a: View) -> bool:
    """Whether it is quickest to update all of `a` after each panel."""
    may_be_wide = _fits_registers(a) or _goes_by_launches(a)
    is_small = may_be_wide and a.rows * a.cols * a.precision.size <= _parameters(a)["strip_bytes"]
    return a.cols <= (WIDEST_STRIP if is_small else STRIP_PANELS * panel_width(a))


def as_words(integers: View | None, like: View) -> View:
    """Integers of either width, as kernels take them. None gives no rows."""
    if integers is None:
        return like.unused._replace(rows=0)
    step = integers.precision.size // 4
    return integers._replace(offset=integers.offset * step, rs=integers.rs * step, stride=integers.stride * step)


@repeated
def _launch_subpanels(index: int, panel: View, held: View, pivots: View, info: View, first: int) -> None:
    kernel, width, _ = subpanels.of("lu", panel)
    panel.plan.launch(kernel, panel.cols, (panel, held, pivots, info), (first, index * width))


@repeated
def _launch_columns(j: int, panel: View, offers: View, pivots: View, info: View, first: int, share: int) -> None:
    way = {name: _parameters(panel)[name] for name in ("threads", "width")}
    kernel = panel.plan.device.kernel("lu_column", panel.precision, "map", **way)
    panel.plan.launch(kernel, ceil_div(panel.rows, share), (panel, offers, pivots, info), (first, j, share))


def _factor_by_launches(panel: View, pivots: View, info: View, first: int) -> None:
    plan, threads = panel.plan, _parameters(panel)["threads"]
    if subpanels.fit("lu", panel):
        _, width, launches = subpanels.of("lu", panel)
        with plan.workspace(panel.precision, panel.rows, 2 * width) as held:
            _launch_subpanels(launches, panel, held, pivots, info, first)
        return
    offer = record(OFFER_HEAD + _parameters(panel)["width"] * panel.precision.size)
    most = max(1, min(threads, 2 * plan.device.units, plan.device.memory.workspace // (4 * offer.size) - 1))
    with plan.workspace(offer, 2 * (most + 1)) as offers:
        share = rounded(ceil_div(panel.rows, most), threads)
        _launch_columns(panel.cols + 1, panel, offers, pivots, info, first, share)


class Strip(NamedTuple):
    """Columns that are factored panel by panel."""

    a: View
    first: int
    groups: int  # that may share one
    mailbox: View

    @property
    def width(self) -> int:
        """Of a panel."""
        return panel_width(self.a)

    def looks_ahead(self, at: int) -> bool:
        """Whether the update beyond the panel at (at, at) is worth a launch of its own."""
        cells = (self.a.rows - at) * (self.a.cols - at - self.width)
        return self.a.plan.device.overlaps_kernels and cells * self.a.precision.size >= WORTH_OVERLAPPING

    def _rows(self, at: int) -> tuple[View, int]:
        """From the panel at (at, at) down; and its width."""
        return self.a.row_range(at, self.a.rows - at), lesser(self.width, self.a.cols - at)

    def factor_panel(self, at: int, pivots: View | None, info: View) -> None:
        plan, (rows, width) = self.a.plan, self._rows(at)
        if _goes_by_launches(rows):
            _factor_by_launches(
                rows.col_range(at, width), as_words(pivots, rows), as_words(info, rows), self.first + at
            )
            return
        threads = _parameters(rows)["threads"]
        way = {"in_registers": _fits_registers(self.a), "is_shared": _most_groups(rows) > 0, "most_groups": MOST_GROUPS}
        kernel = plan.device.kernel("lu_panel", rows.precision, "map", threads=threads, width=self.width, **way)
        views = rows.col_range(at, width), as_words(pivots, rows), as_words(info, rows), self.mailbox
        groups = greater(1, lesser(self.groups, ceil_div(rows.rows, _holders(rows))))
        plan.launch(kernel, groups, views, (self.first + at, at, PATIENCE))

    def follow_panel(self, at: int, pivots: View | None) -> None:
        """The other columns get its swaps, and those to the right U's rows."""
        plan, (rows, width) = self.a.plan, self._rows(at)
        if others := rows.cols - width:
            threads = _parameters(rows)["beside_threads"]
            kernel = plan.device.kernel("lu_beside", rows.precision, "map", threads=threads, width=self.width)
            groups = ceil_div(others, threads // min(32, self.width))
            plan.launch(kernel, groups, (rows, as_words(pivots, rows)), (self.first + at, at, width))


@contextmanager
def strip(a: View, first: int) -> Iterator[Strip]:
    width, groups = panel_width(a), lesser(_most_groups(a), ceil_div(a.rows, _holders(a)))
    if not groups:
        yield Strip(a, first, 0, a.unused)
        return
    with a.plan.workspace(record(8), _mailbox_words(a, width, groups)) as mailbox:
        vectors.clear(mailbox)
        yield Strip(a, first, groups, mailbox)


def swap_rows(a: View, pivots: View | None, first: int = 0, undoes: bool = False) -> None:
    """Swaps each row i of `a` in turn with the one that pivot i names, or with `undoes` in reverse order."""
    if pivots is None:
        return
    plan, threads, batch = a.plan, _parameters(a)["swap_threads"], _parameters(a)["swaps"]
    with plan.workspace(record(8), 2 * pivots.rows) as moves:
        kernel = plan.device.kernel("lu_moves", PRECISIONS["s"], "map", threads=min(threads, 128), batch=batch)
        plan.launch(kernel, ceil_div(moves.rows, kernel.threads), (as_words(pivots, a), moves), (first, a.rows))
        kernel = plan.device.kernel("lu_permute", a.precision, "map", threads=threads, batch=batch)
        plan.launch(kernel, a.cols, (a, moves), (int(undoes),))
