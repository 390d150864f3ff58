"""Launches the batched LU kernels. Pivots and INFO have 4 bytes, but a lone matrix may be factored with 8."""

from clublas.integers import ceil_div, greater, lesser
from clublas.launchers.lu import as_words
from clublas.view import View

THREADS = 64
LOCAL_BYTES = 2 * 33 * 32 * 8  # two members of order 32 in D; more would leave a compute unit too few work-groups
LARGEST_ALONE = 32  # order up to which one subgroup factors a lone matrix
WIDEST = 32  # columns of B that one subgroup solves for


def _launch(template: str, views: tuple[View, ...], cols: int, jobs: int, integers: tuple[int, ...] = ()) -> None:
    """Each job works on `cols` columns."""
    a = views[0]
    device, cells = a.plan.device, LOCAL_BYTES // a.precision.size
    room = 0 if device.has_cpu_kernels else cells // ((a.rows | 1) * cols)
    variant = {"threads": 1 if device.has_cpu_kernels else THREADS, "cells": cells, "staged": room > 0}
    subgroups = greater(1, lesser(room, THREADS // a.rows))
    kernel = device.kernel(template, a.precision, "map", **variant)
    a.plan.launch(kernel, ceil_div(jobs, subgroups), views, (subgroups, a.batch, *integers))


def factor(a: View, pivots: View | None, info: View) -> None:
    _launch("batched_lu_factor", (a, as_words(pivots, a), as_words(info, a)), a.cols, a.batch)


def solve(a: View, is_transposed: bool, pivots: View | None, b: View, info: View | None = None) -> None:
    """With `info`, B is only written, and stands for the identity."""
    fitting = LOCAL_BYTES // a.precision.size // (a.rows | 1)
    width = greater(1, lesser(b.cols, lesser(WIDEST, fitting)))
    views = a, as_words(pivots, a), b, as_words(info, a)
    _launch("batched_lu_solve", views, width, a.batch * ceil_div(b.cols, width), (width, int(is_transposed)))
