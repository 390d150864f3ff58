"""A Hermitian matrix becomes a real tridiagonal one, and that is solved by divide and conquer."""

from typing import NamedTuple

from clublas.integers import ceil_div, greater, lesser, pick, rounded
from clublas.launchers import jacobi, merges
from clublas.launchers import tridiagonal as kernels
from clublas.launchers.tridiagonal import WIDTH, Reduction
from clublas.operations.blas.level3 import gemm
from clublas.plans.nested import planned, repeated
from clublas.plans.scratch import Scratch, bytes_of
from clublas.precision import Precision
from clublas.view import View


@repeated
def _reduce_panels(index: int, whole: Reduction) -> None:
    rest = whole.after(index * WIDTH)
    kernels.reduce_panel(rest)
    if (rows := rest.a.rows - WIDTH) > 0:
        vw, wv = (rest.vw.block(WIDTH, left, rows, 2 * WIDTH) for left in (0, WIDTH))
        gemm(-1, vw, wv.adjoint, 1, rest.a.block(WIDTH, WIDTH, rows, rows))


@planned
def reduce(whole: Reduction) -> None:
    """Panel by panel, until the rest fits in the device's local memory."""
    a = whole.a
    resident = kernels.resident_order(a.plan.device, a.precision)
    panels = ceil_div(greater(0, a.rows - resident), WIDTH)
    _reduce_panels(panels, whole)
    if panels * WIDTH < a.rows:
        kernels.reduce_resident(whole.after(panels * WIDTH))


class Tree(NamedTuple):
    """The matrix is padded to `leaf` times a power of two. Each level's blocks have their vectors stacked in an array
    as wide as one block, and the levels take turns with two such arrays."""

    leaf: int
    levels: int
    state: View
    vectors: tuple[View, View, View] | None  # the two arrays, the top level's first; and a merge's own

    def stacked(self, level: int) -> View | None:
        """The vectors that the merges at `level` take."""
        if not self.vectors:
            return None
        last, other, _ = self.vectors
        return last._replace(offset=pick((self.levels - level) % 2, last.offset, other.offset), cols=self.order(level))

    def order(self, level: int) -> int:
        return self.leaf * (1 << level)


def _arrays(n: int, count: int | None) -> tuple[int, int, int, list[int]]:
    """The leaves' order, the levels, the arrays' length, and their columns for `count` vectors."""
    levels = greater(1, ((n - 1) // jacobi.LEAF).bit_length())
    leaf = ceil_div(n, 1 << levels)
    order = leaf * (1 << levels)
    columns = [] if count is None else [order // 2, order // 4, greater(order // 2, count)]
    return leaf, levels, rounded(order, 4), [merges.FIELDS, *columns]


def workspace_bytes(real: Precision, n: int, count: int | None) -> int:
    _, _, ld, columns = _arrays(n, count)
    return sum(bytes_of(real, ld, cols) for cols in columns)


def plant(scratch: Scratch, real: Precision, n: int, count: int | None) -> Tree:
    leaf, levels, ld, columns = _arrays(n, count)
    state, *arrays = (scratch.take(real, ld, cols).row_range(0, leaf * (1 << levels)) for cols in columns)
    return Tree(leaf, levels, state, (arrays[0], arrays[1], arrays[2]) if arrays else None)


def _blocks(stacked: View, rows: int) -> View:
    return stacked._replace(rows=rows, kl=rows, ku=stacked.cols, stride=rows, batch=stacked.rows // rows)


@repeated
def _merge_level(level: int, e: View, tree: Tree) -> None:
    half, old, new = tree.order(level), tree.stacked(level), tree.stacked(level + 1)
    u = tree.vectors[2].col_range(0, 2 * half) if tree.vectors else None
    merges.find_values(tree.state, e, 2 * half)
    merges.find_vectors(tree.state, 2 * half, u)
    if old and u and new:
        gemm(1, _blocks(old, half), _blocks(u, half), 0, _blocks(new, half))


def find_values(d: View, e: View, tree: Tree) -> View:
    """Returns them, in ascending order."""
    jacobi.leaves(d, e, tree.state, tree.leaf, tree.stacked(0))
    _merge_level(tree.levels - 1, e, tree)
    merges.find_values(tree.state, e, tree.state.rows)
    return tree.state.block(0, 0, d.rows, 1)


def find_vectors(tree: Tree, chosen: View, z: View) -> None:
    """The last merge, for as many vectors as Z has columns, from place `chosen` on."""
    assert tree.vectors
    old, _, u = tree.vectors
    half, u = old.cols, u.col_range(0, z.cols)
    merges.find_vectors(tree.state, 2 * half, u, chosen)
    for top in 0, half:
        if rows := lesser(half, z.rows - top):
            gemm(1, old.row_range(top, rows), u.row_range(top, half), 0, z.row_range(top, rows))
