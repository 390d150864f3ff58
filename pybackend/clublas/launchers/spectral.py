"""Launches the small kernels around the eigensolver, the SVD and the inverses (kernels/eigen/spectral.fypp).

A `scale` is a 32-bit word for each member, which says by what power of two its matrix is brought near 1.
"""

from typing import Any

from clublas.integers import ceil_div, greater, lesser
from clublas.launchers import vectors
from clublas.launchers.lu import as_words
from clublas.launchers.matrices import TALLEST, tile_count
from clublas.precision import record
from clublas.view import View

SCALE = record(4)
GROUPS_PER_UNIT = 8


def _launch(template: str, groups: int, views: tuple[View, ...], *rest: Any, like: View | None = None) -> None:
    like = like or views[0]
    like.plan.launch(like.plan.device.kernel(template, like.precision, "map"), groups, views, *rest)


def clear(scale: View) -> None:
    vectors.clear(scale, scale.offset * SCALE.size)


def find_scale(a: View, scale: View) -> None:
    """That must start as zero."""
    stored = a if a.by_columns else a.T
    share = greater(1, lesser(stored.cols, GROUPS_PER_UNIT * a.plan.device.units // a.batch))
    _launch("find_scale", share * a.batch, (stored, scale), (share,))


def copy_scaled(a: View, b: View, scale: View) -> None:
    """B = A, scaled, on the band of B. Its other cells become zero."""
    _launch("copy_scaled", ceil_div(b.rows, 32) * ceil_div(b.cols, 32) * b.batch, (a, b, scale))


def singular_values(w: View, s: View, scale: View, info: View) -> None:
    """From their negatives, scaled."""
    _launch("singular_values", s.batch, (w, s, scale, as_words(info, s)))


def pseudo_divide(s: View, c: View, rcond: Any, rank: View) -> None:
    _launch("pseudo_divide", greater(1, c.cols), (s, c, as_words(rank, s)), (), (rcond,), like=c)


def set_identity(c: View, signs: View | None = None, mixes: bool = False) -> None:
    """With the signs of a square's diagonal; or mixed, so that its columns are in general position."""
    c = c if c.by_columns else c.T
    height = lesser(c.rows, TALLEST)
    views = signs or c.unused._replace(cols=0), c
    _launch("nearly_identity", tile_count(c, height) * c.batch, views, (height, int(mixes)))


def first_zero(a: View, info: View, scale: View | None = None, b: View | None = None) -> None:
    """Of the diagonal. If `scale` says that the matrix was zero, that is no fault, and B becomes zero."""
    _launch("first_zero", a.batch, (a, as_words(info, a), as_words(scale, a), b or a.unused))
