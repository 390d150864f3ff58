"""Launches the GEMM kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isqrt
from typing import Any, NamedTuple

from clublas.device.tuning import SHAPES, Parameters, tile_threads
from clublas.integers import ceil_div, greater, lesser
from clublas.launchers import gemm_tiling, modular, small_products
from clublas.launchers.gemm_tiling import BAND, SHALLOWEST_SPLIT, Problem, Tiling, copy_width
from clublas.plans.symbolic import identity
from clublas.resources import read_table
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


def _launch(
    name: str, tiling: Tiling, slices: int, views: tuple[View, ...], integers: tuple[int, ...], scalars: Any, gate: Gate
) -> None:
    a, b, c, members = views
    plan, device, precision, shape = c.plan, c.plan.device, c.precision, tiling.shape
    variant: dict[str, Any] = {"listed": members.data is not None, "gated": bool(gate.refused)}
    if name == "gemm_cpu":
        kernel = device.kernel(name, precision, "gemm", **variant)
        with plan.workspace(precision, shape["packed"], shape["workers"]) as packed:
            views = (*views, packed, plan.counters(), *gate.refused)
            plan.launch(kernel, shape["workers"], views, (*integers, slices, *shape["sizes"], *gate.corner), scalars)
        return
    variant |= {size: shape[size] for size in SHAPES[name]}
    variant |= {"band": BAND}
    variant |= {"threads": tile_threads(shape), "a_by_columns": a.rs == 1, "b_by_columns": b.rs == 1}
    if name == "gemm_tensor":
        deep = device.tuning["gemm"][precision.letter].get("deep")
        variant["copy"] = min(copy_width(a, b), min(shape["bm"], shape["bn"]) * shape["bk"] // variant["threads"])
        variant["may_spill_sums"] = not _is_built_in(shape, precision.letter)
        variant["warms_c"] = shape.get("warms_c", True)
        variant["is_deep"] = deep is not None and tiling.depth >= deep
    views, integers = views + gate.refused, integers + gate.corner
    plan.launch(device.kernel(name, precision, "gemm", **variant), tiling.tiles * slices, views, integers, scalars)


def _tiling(c: View, k: int, may_split: bool) -> Tiling:
    device, precision, m, n = c.plan.device, c.precision, c.rows, c.cols
    is_plain = c.is_dense and not c.flags
    key = ("gemm", precision, *map(identity, (m, n, k, c.batch)), is_plain, may_split)
    if key not in c.plan.choices:
        room = device.memory.workspace // 2 // (m * n * precision.size)
        most = greater(1, lesser(k // SHALLOWEST_SPLIT, room)) if may_split else 0
        is_cpu_kernel = device.tuning["gemm"][precision.letter]["kernel"] == "gemm_cpu"
        choose = gemm_tiling.for_cpu if is_cpu_kernel else gemm_tiling.for_gpu
        c.plan.choices[key] = choose(device, Problem(precision, m, n, k, c.batch, is_plain, most))
    tiling: Tiling = c.plan.choices[key]
    return tiling


def product(alpha: complex, a: View, b: View, beta: complex, c: View, members: View | None = None) -> None:
    """C = alpha A B + beta C on the stored cells of C, for dense A and B. A listed batch has `members`."""
    b = b.T
    if not c.by_columns:
        a, b, c = b, a, c.T
    refused = None
    if alpha == 0 or not a.cols:
        alpha, a, b = 0, c._replace(cols=0), c._replace(cols=0)
    elif c.batch > 1 and small_products.product(alpha, a, b, beta, c, members):
        return
    elif members is None:
        refused = modular.product(alpha, a, b, beta, c)
    _native(alpha, a, b, beta, c, members, Gate((refused,), (0, 0)) if refused else Gate())


def _native(alpha: complex, a: View, b: View, beta: complex, c: View, members: View | None, gate: Gate) -> None:
    """C = alpha A B^T + beta C in floating point, where C is held by columns."""
    plan, precision, m, n, k = c.plan, c.precision, c.rows, c.cols, a.cols
    name = plan.device.tuning["gemm"][precision.letter]["kernel"]
    tiling = gemm_tiling.for_batch(beta, c, k) if c.batch > 1 else None
    tiling = tiling or _tiling(c, k, may_split=c.batch == 1 and members is None)
    if tiling.splits == 1:
        _launch(name, tiling, c.batch, (a, b, c, members or c.unused), (k, 0), (alpha, beta), gate)
        if tiling.corner:
            i, j = tiling.corner
            a, b, c = a.row_range(i, m - i), b.row_range(j, n - j), c.block(i, j, m - i, n - j)
            _native(alpha, a, b, beta, c, None, gate.at(i, j))
        return
    with plan.workspace(precision, m, n * tiling.splits) as scratch:
        parts = scratch._replace(cols=n, kl=c.kl, ku=c.ku, stride=m * n)
        a, b = (view._replace(cols=tiling.depth, stride=tiling.depth * view.cs) for view in (a, b))
        _launch(name, tiling, tiling.splits, (a, b, parts, parts.unused), (k, tiling.depth), (1, 0), gate)
        combine = plan.device.kernel("gemm_combine", precision, "gather", gated=bool(gate.refused))
        views, integers = (parts, c, *gate.refused), (tiling.splits, *gate.corner)
        plan.launch(combine, ceil_div(m * n, 32), views, integers, (alpha, beta))


def copy(alpha: complex, a: View, b: View) -> None:
    """B = alpha A, where B is dense."""
    if not b.by_columns:
        a, b = a.T, b.T
    kernel = b.plan.device.kernel("matrix_copy", b.precision, "matrix_copy")
    b.plan.launch(kernel, ceil_div(b.rows, 32) * ceil_div(b.cols, 32), (a, b), (), (alpha,))


def largest_expansion(a: View) -> int:
    """The highest order of a mirrored matrix that `expanded` takes."""
    return isqrt(a.plan.device.memory.workspace // a.precision.size)


@contextmanager
def expanded(a: View) -> Iterator[View]:
    """A dense copy in the workspace."""
    with a.plan.workspace(a.precision, a.rows, a.cols) as whole:
        copy(1, a, whole)
        yield whole
