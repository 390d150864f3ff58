"""Launches the kernels in kernels/matrix, which visit each cell of a dense matrix once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clublas.core.commands import Launch
from clublas.integers import ceil_div, lesser
from clublas.precision import record
from clublas.view import KERNEL_FIELDS, View

CELLS = 1024  # of a tile, as in kernels/matrix/tiles.fypp
TALLEST, SQUARE = 256, 32  # rows of a tile: long runs in memory, or as long both ways
MOST_BUFFERS = 32  # of members, in one launch; with the rest they stay within any device's 1 KB of arguments


class Members(NamedTuple):
    """Of a batch, anywhere: member i is `like`, placed `starts[i]` elements into `buffers[homes[i]]`."""

    like: View
    buffers: Sequence[Any]
    homes: NDArray[Any]
    starts: NDArray[Any]

    def part(self, first: int, count: int) -> "Members":
        return self._replace(homes=self.homes[first : first + count], starts=self.starts[first : first + count])


def tile_count(c: View, height: int) -> int:
    """For one member."""
    return ceil_div(c.rows, height) * ceil_div(c.cols, CELLS // height)


def _map(operation: str, alpha: complex, a: View, beta: complex, b: View, c: View, turned: str = "") -> None:
    device = c.plan.device
    height = SQUARE if turned else lesser(c.rows, TALLEST)
    turned = "" if device.has_cpu_kernels else turned
    kernel = device.kernel("matrix_map", c.precision, "matrix_copy", operation=operation, turned=turned)
    c.plan.launch(kernel, tile_count(c, height) * c.batch, (a, b, c), (height,), (alpha, beta))


def add(alpha: complex, a: View, beta: complex, b: View, c: View) -> None:
    """C = alpha A + beta B."""
    turned = "".join(name for name, factor, view in (("a", alpha, a), ("b", beta, b)) if factor != 0 and view.rs != 1)
    _map("add", alpha, a, beta, b, c, turned)


def multiply(a: View, b: View, c: View) -> None:
    """Cell by cell."""
    _map("multiply", 1, a, 1, b, c)


def clear_if_zero(alpha: complex, c: View) -> None:
    c = c if c.by_columns else c.T
    _map("clear", alpha, c.unused, 0, c.unused, c)


def copy_stored(a: View, c: View) -> None:
    """C = A on the stored cells of C, in any storage."""
    height = lesser(c.rows, TALLEST)
    kernel = c.plan.device.kernel("stored_copy", c.precision, "matrix_copy")
    c.plan.launch(kernel, tile_count(c, height), (a, c), (height,))


def copy_members(gathers: bool, members: Members, packed: View) -> None:
    """To or from `packed`."""
    like, buffers, homes, starts = members
    plan, height = packed.plan, min(packed.rows, TALLEST)
    kernel = plan.device.kernel(
        "members_copy", packed.precision, "matrix_copy", gathers=gathers, buffer_count=MOST_BUFFERS
    )
    order = np.argsort(homes, kind="stable")
    used, ranks = np.unique(homes[order], return_inverse=True)
    places = plan.table(record(8), np.stack([order, ranks % MOST_BUFFERS, starts[order]], axis=1).ravel())
    for rank in range(0, len(used), MOST_BUFFERS):
        start, end = np.searchsorted(ranks, [rank, rank + MOST_BUFFERS]).tolist()
        named = [buffers[home] for home in used[rank : rank + MOST_BUFFERS].tolist()]
        named += [*[None] * (MOST_BUFFERS - len(named)), packed.data, places.data]
        words: list[Any] = [*like[:KERNEL_FIELDS], *packed[:KERNEL_FIELDS], height, start]
        plan.commands.append(Launch(kernel, tile_count(packed, height) * (end - start), len(named), named + words))
