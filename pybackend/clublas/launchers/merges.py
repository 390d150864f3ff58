"""Launches the kernels of divide and conquer (kernels/eigen/merge_common.fypp)."""

from typing import Any, NamedTuple

from clublas.launchers.lu import as_words
from clublas.view import View

FIELDS = 21


class Wanted(NamedTuple):
    """Of the eigenvalues in ascending order: `length` from number `first`, which counts from 0.
    With an `interval` of two real scalars, those above the one and up to the other; `length` is then the order."""

    first: int
    length: int
    interval: tuple[Any, Any] | None = None


def _launch(name: str, state: View, views: tuple[View, ...], size: int) -> None:
    kernel = state.plan.device.kernel(f"merge_{name}", state.precision, "merge")
    state.plan.launch(kernel, state.rows, (state, *views), (size,))


def find_values(state: View, e: View, size: int) -> None:
    """Of each block of order `size`, from those of its halves."""
    kernel = state.plan.device.kernel("merge_deflate", state.precision, "map")
    state.plan.launch(kernel, state.rows // size, (state, e), (size,))
    _launch("roots", state, (), size)
    _launch("weights", state, (), size)


def find_vectors(state: View, size: int, u: View | None, chosen: View | None = None) -> None:
    """Each block's rows of U get its vectors, in terms of its halves': as many as U has columns, from `chosen` on."""
    _launch("vectors", state, (u or state.unused._replace(cols=0), as_words(chosen, state)), size)


def choose(
    values: View, wanted: Wanted, w: View, scale: View, chosen: View, found: View | None, info: View, follows: bool
) -> None:
    """`follows` a Cholesky factorisation, whose INFO that is."""
    kernel = values.plan.device.kernel("choose_values", values.precision, "map")
    views = values, w, scale, chosen, as_words(found, w), as_words(info, w)
    integers = wanted.first, -1 if wanted.interval else wanted.length, int(follows)
    values.plan.launch(kernel, 1, views, integers, wanted.interval or (0, 0))
