"""Batched getrf, getrs and getri on views, against the reference LAPACK and by residuals."""

import numpy as np
import pytest

from clublas.launchers import batched_lu as kernels
from clublas.operations.lapack import batched_lu
from support.factor import everywhere, lapack, poison, run
from support.libraries import DTYPES
from support.modular import LETTERS, normal

EVERYWHERE = everywhere(("cpu", "d"), ("gpu", "z"))
SHAPES = (70, 1), (23, 3), (9, 8), (3, 20), (3, 32), (2, 70)  # members and order


def members(p, count, rows, cols=None):
    return normal(np.random.default_rng(rows), DTYPES[p], count, rows, cols or rows)


def factored(kind, a, pivoting=True):
    factors, info = a.copy(), poison((len(a), 1, 1), np.int32)
    pivots = poison((*a.shape[:2], 1), np.int32) if pivoting else None
    run(kind, batched_lu.getrf, factors, pivots, info)
    return factors, pivots, info.ravel()


def check_against_reference(kind, a):
    for member, factors, pivots, info in zip(a, *factored(kind, a), strict=True):
        n, theirs, expected = len(member), member.copy("F"), poison(len(member) + 1, np.int32)
        lapack()(LETTERS[a.dtype.name] + "getrf", n, n, theirs, n, expected, expected[n:])
        assert [*pivots.ravel(), info] == list(expected)
        np.testing.assert_allclose(factors, theirs, rtol=0, atol=n * n * np.finfo(a.dtype).eps * np.abs(theirs).max())


def check_solution(a, x, b):
    """xGET02's ratio, over the order."""
    residual, a_norm, x_norm = (np.abs(m).sum(1).max(1) for m in (b - a.astype(np.clongdouble) @ x, a, x))
    assert (residual <= (a.shape[1] + 2) * a_norm * x_norm * np.finfo(a.dtype).epsneg).all()


@EVERYWHERE
def test_factors_and_pivots_are_lapacks(kind, p):
    for count, n in SHAPES:
        check_against_reference(kind, members(p, count, n))


@EVERYWHERE
def test_ties_zero_pivots_and_tiny_ones(kind, p):
    signs = np.kron([[1, 1], [1, -1]], [[1, -1], [-1, -1]])
    a = np.array([signs, np.ones((4, 4)), np.zeros((4, 4)), signs * [1, 1, 0, 1], np.eye(4)[::-1]], DTYPES[p])
    check_against_reference(kind, a)
    check_against_reference(kind, a * np.finfo(a.dtype).tiny)
    factors, pivots, info = factored(kind, a)
    inverse, singular = poison(a.shape, a.dtype), poison((len(a), 1, 1), np.int32)
    run(kind, batched_lu.getri, factors, pivots, inverse, singular)
    assert list(singular.ravel()) == list(info) == [0, 2, 1, 3, 0]
    assert (a[::4] @ inverse[::4] == np.eye(4)).all()


@EVERYWHERE
def test_a_nan_stays_in_its_member(kind, p):
    a = members(p, 5, 6)
    clean = factored(kind, a)[0]
    a[2, 3, 0] = np.nan
    factors, pivots, info = factored(kind, a)
    assert (np.delete(factors, 2, 0) == np.delete(clean, 2, 0)).all() and np.isnan(factors[2]).any()
    assert not info.any() and ((pivots > 0) & (pivots <= 6)).all()


@EVERYWHERE
@pytest.mark.parametrize("pivoting", [True, False])
def test_solutions_and_inverses(kind, p, pivoting):
    for count, n in SHAPES:
        a = members(p, count, n) + np.eye(n, dtype=DTYPES[p]) * (0 if pivoting else 4 * n)
        factors, pivots, _ = factored(kind, a, pivoting)
        given, transposed = factors.copy(), a.transpose(0, 2, 1)
        for trans, op, cols in ("N", a, 1), ("T", transposed, 3), ("C", transposed.conj(), 35):
            x = (b := members(p, count, n, cols)).copy()
            run(kind, batched_lu.getrs, trans, factors, pivots, x)
            check_solution(op, x, b)
        inverse, info = poison(a.shape, a.dtype), poison((count, 1, 1), np.int32)
        run(kind, batched_lu.getri, factors, pivots, inverse, info)
        check_solution(a, inverse, np.eye(n))
        assert not info.any() and (factors == given).all()


@everywhere()
def test_a_column_that_local_memory_cannot_hold(kind, p, monkeypatch):
    monkeypatch.setattr(kernels, "LOCAL_BYTES", 64)
    a, b = members(p, 2, 70), members(p, 2, 70, 2)
    run(kind, batched_lu.getrs, "N", *factored(kind, a)[:2], x := b.copy())
    check_solution(a, x, b)


@EVERYWHERE
@pytest.mark.parametrize("trans", "NT")
def test_a_pivot_that_names_no_row_swaps_nothing(kind, p, trans):
    a, b = np.tile(np.eye(4, dtype=DTYPES[p]), (8, 1, 1)), members(p, 8, 4, 2)
    pivots = np.tile(np.arange(1, 5, dtype=np.int32)[:, None], (8, 1, 1))
    pivots[1:7, 0, 0] = 0, -1, 5, 6, 2**31 - 1, -(2**31)
    run(kind, batched_lu.getrs, trans, a, pivots, x := b.copy())
    run(kind, batched_lu.getri, a, pivots, inverse := poison(a.shape, a.dtype), poison((8, 1, 1), np.int32))
    assert (x == b).all() and (inverse == a).all()
