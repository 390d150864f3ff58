"""Launches the GEMM kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isqrt
from typing import Any, NamedTuple

from clublas.device.kernels import Choice
from clublas.device.tuning import SHAPES, Parameters, tile_threads
from clublas.integers import ceil_div, greater, is_equal, is_less, lesser
from clublas.launchers import gemm_tiling, modular, small_products
from clublas.launchers.gemm_tiling import BAND, MOST_SPLITS, SHALLOWEST_SPLIT, Problem, Tiling
from clublas.launchers.small_products import Members, layouts, listing
from clublas.plans.nested import planned
from clublas.resources import read_table
from clublas.scalar import is_placed
from clublas.view import View


class Gate(NamedTuple):
    """Limits a product to the tiles that the modular product has refused. Its C begins at `corner` among them."""

    refused: tuple[View, ...] = ()  # their table, unless there is no limit
    corner: tuple[int, ...] = ()

    def at(self, i: int, j: int) -> "Gate":
        return Gate(self.refused, (self.corner[0] + i, self.corner[1] + j)) if self.refused else self


def _is_built_in(shape: Parameters, letter: str) -> bool:
    tiles = read_table("kernels", "tuning.toml")["sm_90"]["gemm"][letter]["tiles"]
    return any(all(tile[size] == shape[size] for size in SHAPES["gemm_tensor"]) for tile in tiles)


def _variant(shape: Parameters, name: str, letter: str, is_proven: bool) -> Parameters:
    variant = {size: shape[size] for size in SHAPES[name]} | {"threads": tile_threads(shape)}
    if name == "gemm_tensor":
        variant["may_spill_sums"] = not (is_proven and _is_built_in(shape, letter))
        variant["warms_c"], variant["is_deep"] = shape.get("warms_c", True), shape.get("is_deep", False)
    return variant


def _launch(
    tiling: Tiling,
    slices: int,
    operands: tuple[View, View, View],
    depths: tuple[int, int],
    scalars: Any,
    rest: tuple[Members, Gate],
) -> None:
    (a, b, c), (members, gate) = operands, rest
    plan, device, precision = c.plan, c.plan.device, c.precision
    name = device.tuning["gemm"][precision.letter]["kernel"]
    listed, (table, *lists), of_lists = listing(members, c)
    views, integers = (*lists, *gate.refused), (*of_lists, *gate.corner)
    variant: dict[str, Any] = {"listed": listed, "gated": bool(gate.refused)}
    if name == "gemm_cpu":
        kernel, (shape,) = device.kernel(name, precision, "gemm", **variant), tiling.shapes
        with plan.workspace(precision, shape["packed"], shape["workers"]) as packed:
            views = a, b, c, table, packed, plan.counters(), *views
            plan.launch(kernel, shape["workers"], views, (*depths, slices, *shape["sizes"], *integers), scalars)
        return
    tile = Choice([_variant(shape, name, precision.letter, device.is_proven) for shape in tiling.shapes], tiling.chosen)
    kernel = device.kernel(name, precision, "gemm", **variant, band=BAND, tile=tile, **layouts(a, b))
    plan.launch(kernel, tiling.tiles * slices, (a, b, c, table, *views), (*depths, *integers), scalars)


def _tiling(c: View, k: int, may_split: bool) -> Tiling:
    device, precision, m, n = c.plan.device, c.precision, c.rows, c.cols
    is_plain = is_less(m - 2, c.kl) * is_less(n - 2, c.ku) * is_equal(c.flags, 0)
    room = device.memory.workspace // 2 // (m * n * precision.size)
    most = greater(1, lesser(lesser(k // SHALLOWEST_SPLIT, room), MOST_SPLITS - 1)) if may_split else 0
    choose = (
        gemm_tiling.for_cpu if device.tuning["gemm"][precision.letter]["kernel"] == "gemm_cpu" else gemm_tiling.for_gpu
    )
    return choose(device, Problem(precision, m, n, k, c.batch, is_plain, most))


@planned
def product(alpha: complex, a: View, b: View, beta: complex, c: View, members: Members = None) -> None:
    """C = alpha A B + beta C on the stored cells of C, for dense A and B. A listed batch has `members`."""
    b = b.T
    if not c.by_columns:
        a, b, c = b, a, c.T
    refused = None
    if alpha == 0 or not a.cols:
        alpha, a, b = 0, c._replace(cols=0), c._replace(cols=0)
    elif c.batch > 1 and small_products.product(alpha, a, b, beta, c, members):
        return
    elif members is None and not c.plan.is_aside:  # the planes are the main queue's
        refused = modular.product(alpha, a, b, beta, c)
    _native(alpha, a, b, beta, c, members, Gate((refused,), (0, 0)) if refused else Gate())


@planned
def _native(alpha: complex, a: View, b: View, beta: complex, c: View, members: Members, gate: Gate) -> None:
    """C = alpha A B^T + beta C in floating point, where C is held by columns."""
    plan, precision, m, n, k = c.plan, c.precision, c.rows, c.cols, a.cols
    tiling = gemm_tiling.for_batch(beta, c, k) if c.batch > 1 else None
    tiling = tiling or _tiling(c, k, may_split=c.batch == 1 and members is None)
    has_places = is_placed(alpha) or is_placed(beta)
    if tiling.splits == 1:
        form = "gated" if gate.refused else "placed" if has_places else "listed" if members is not None else ""
        for part, (i, j, rows, cols) in gemm_tiling.in_form(form, tiling, c):
            operands = a, b, c
            if form and tiling.corner:
                operands = a.row_range(i, rows), b.row_range(j, cols), c.block(i, j, rows, cols)
            _launch(part, c.batch, operands, (k, 0), (alpha, beta), (members, gate.at(i, j)))
        if tiling.corner:
            i, j = tiling.corner
            a, b, c = a.row_range(i, m - i), b.row_range(j, n - j), c.block(i, j, m - i, n - j)
            _native(alpha, a, b, beta, c, None, gate.at(i, j))
        return
    with plan.workspace(precision, m, n * tiling.splits) as scratch:
        parts = scratch._replace(cols=n, kl=c.kl, ku=c.ku, stride=m * n)
        a, b = (view._replace(cols=tiling.depth, stride=tiling.depth * view.cs) for view in (a, b))
        ((part, _),) = gemm_tiling.in_form("gated" if gate.refused else "", tiling, c)
        _launch(part, tiling.splits, (a, b, parts), (k, tiling.depth), (1, 0), (None, gate))
        combine = plan.device.kernel("gemm_combine", precision, "gather", gated=bool(gate.refused))
        views, integers = (parts, c, *gate.refused), (tiling.splits, *gate.corner)
        plan.launch(combine, ceil_div(m * n, 32), views, integers, (alpha, beta))


def copy(alpha: complex, a: View, b: View) -> None:
    """B = alpha A, on the stored cells of B."""
    if not b.by_columns:
        a, b = a.T, b.T
    kernel = b.plan.device.kernel("matrix_copy", b.precision, "matrix_copy")
    b.plan.launch(kernel, ceil_div(b.rows, 32) * ceil_div(b.cols, 32) * b.batch, (a, b), (), (alpha,))


def largest_expansion(a: View) -> int:
    """The highest order of a mirrored matrix that `expanded` takes."""
    return isqrt(a.plan.device.memory.workspace // a.precision.size)


@contextmanager
def expanded(a: View) -> Iterator[View]:
    """A dense copy in the workspace."""
    with a.plan.workspace(a.precision, a.rows, a.cols) as whole:
        copy(1, a, whole)
        yield whole
