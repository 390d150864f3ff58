"""LU against the reference LAPACK, with the kernels of every kind of device."""

import numpy as np
import pytest

from clublas.launchers import lu as panels
from clublas.operations.lapack import lu
from support.factor import everywhere, lapack, poison, run
from support.libraries import DTYPES, kinds, new_stream
from support.modular import LETTERS

anywhere = everywhere(("cpu", "d"), ("cpu", "c"), ("sm_90", "d"))


def normal(p, *shape, seed=0):
    parts = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return np.asfortranarray(parts[0] + 1j * parts[1] if p in "cz" else parts[0], DTYPES[p])


def ours(stream, a, integer=np.int32):
    factors, pivots, info = a.copy("F"), poison(min(a.shape), integer), poison((), integer)
    run(stream, lu.getrf, factors, pivots, info)
    return factors, pivots.tolist(), int(info)


def theirs(a):
    factors, pivots, info = a.copy("F"), poison(min(a.shape), np.int32), poison((), np.int32)
    lapack()(LETTERS[a.dtype.name] + "getrf", *a.shape, factors, len(a), pivots, info)
    return factors, pivots.tolist(), int(info)


def ratio(a, factors, pivots):
    """LAPACK's |P A - L U| / (n |A| eps)."""
    (m, n), k, wide = a.shape, min(a.shape), factors.astype(np.result_type(a, float))
    order = np.arange(m)
    for i, pivot in enumerate(pivots):
        order[[i, pivot - 1]] = order[[pivot - 1, i]]
    product = (np.tril(wide[:, :k], -1) + np.eye(m, k)) @ np.triu(wide[:k])
    return np.linalg.norm(a[order] - product, 1) / (n * np.linalg.norm(a, 1) * np.finfo(a.dtype).epsneg)


def check(stream, a, same_pivots=True, integer=np.int32):
    (factors, pivots, info), expected = ours(stream, a, integer), theirs(a)
    assert info == expected[2]
    assert pivots == expected[1] or not same_pivots
    assert np.abs(np.tril(factors, -1)).max() <= (1.42 if np.iscomplexobj(a) else 1)
    assert ratio(a, factors, pivots) <= max(1, 2 * ratio(a, *expected[:2]))


@anywhere
def test_shapes(kind, p):
    shapes = (1, 1), (1, 9), (9, 1), (2, 2), (33, 33), (64, 64), (65, 130), (150, 150), (300, 70), (700, 35)
    for index, shape in enumerate(shapes):
        check(kind, normal(p, *shape), integer=(np.int32, np.int64)[index % 2])


@anywhere
def test_recursion(kind, p, monkeypatch):
    monkeypatch.setattr(panels, "STRIP_PANELS", 1)
    monkeypatch.setattr(lu, "DEEP_UPDATE", 64)
    check(new_stream(kind, lu={"strip_bytes": 0}), normal(p, 210, 200))


@pytest.mark.parametrize("p", ["d", *(pytest.param(p, marks=pytest.mark.long) for p in "scz")])
def test_portable_panels_give_the_same_bits_by_subpanels_and_by_columns(p):
    for rows in 300, 2049:
        a = normal(p, rows, 13)
        a[7], a[:, 9] = a[rows - 1], 0
        by_subpanels, by_columns = ours("gpu", a), ours(new_stream("gpu", lu={"subpanels": []}), a)
        assert by_subpanels[1:] == by_columns[1:] == theirs(a)[1:]
        assert np.array_equal(by_subpanels[0], by_columns[0])
    check("gpu", normal(p, 9000, 35))


@anywhere
def test_ties_go_to_the_first_row_as_earlier_swaps_left_them(kind, p):
    """Each row has one element, so nothing is rounded."""
    rng = np.random.default_rng(1)
    values = [1, -1, 2, -2] + [1 + 1j, -2j, 1 - 1j] * (p in "cz")
    for m, n in (200, 70), (600, 70):
        a = np.zeros((m, n), DTYPES[p], "F")
        a[np.arange(m), rng.integers(n, size=m)] = rng.choice(values, m)
        (factors, *found), (expected, *wanted) = ours(kind, a), theirs(a)
        assert found == wanted
        assert np.array_equal(factors, expected)


@anywhere
def test_info_is_the_first_zero_pivot_and_the_rest_is_factored(kind, p):
    for zeros in [0], [99], [70, 71, 90], [3, 80]:
        a = normal(p, 100, 100)
        a[:, zeros] = 0
        assert theirs(a)[2] == zeros[0] + 1
        check(kind, a)
    assert ours(kind, np.zeros((5, 7), DTYPES[p]))[1:] == ([1, 2, 3, 4, 5], 1)


@anywhere
def test_a_pivot_whose_reciprocal_overflows(kind, p):
    a = normal(p, 40, 3)
    a[:, 0] = np.arange(40) % 5 * (np.finfo(a.dtype).tiny / 64)
    factors, pivots, info = ours(kind, a)
    assert (pivots, info) == theirs(a)[1:]
    assert sorted(factors[1:, 0].real) == sorted(np.delete(np.arange(40) % 5 / 4, 4))


@anywhere
def test_nan_is_the_pivot_only_if_it_comes_first(kind, p):
    for place, value in ((0, 0), np.nan), ((17, 0), np.nan), ((30, 5), np.nan), ((9, 2), np.inf):
        a = normal(p, 40, 12)
        a[place] = value
        (factors, *found), (expected, *wanted) = ours(kind, a), theirs(a)
        assert found == wanted
        assert np.array_equal(np.isfinite(factors), np.isfinite(expected))


@anywhere
def test_graded_and_nearly_singular(kind, p):
    n, eps = 130, np.finfo(DTYPES[p]).eps
    grades = np.geomspace(1, eps, n, dtype=type(eps))
    u, v = (np.linalg.qr(normal(p, n, n, seed=seed))[0] for seed in (1, 2))
    for a in normal(p, n, n) * grades, normal(p, n, n) * grades[::-1, None], u * (grades + 20 * eps) @ v:
        check(kind, a, same_pivots=False)


@anywhere
def test_without_pivoting(kind, p):
    n, info = 90, poison((), np.int32)
    lower = np.tril(normal(p, n, n), -1) / n + np.eye(n)
    lower[1, 0] = 3
    upper = np.triu(normal(p, n, n, seed=1)) / n + np.eye(n)
    a, x = (lower @ upper).astype(DTYPES[p]), normal(p, n, 2)
    b, tolerance = a @ x, 200 * np.finfo(a.dtype).eps
    run(kind, lu.gesv, a, None, b, info)
    assert info == 0
    assert np.abs(a - (lower + upper - np.eye(n))).max() < tolerance
    assert np.abs(b - x).max() < tolerance
    run(kind, lu.getrf, np.array([[1, 1, 0], [1, 1, 1], [0, 1, 0]], DTYPES[p]), None, info)
    assert info == 2


def solution_ratio(a, x, b):
    residual = np.abs(b - a.astype(complex) @ x).sum(0)
    return (residual / (np.linalg.norm(a, 1) * np.abs(x).sum(0) * len(a) * np.finfo(a.dtype).epsneg)).max()


@anywhere
def test_solves_with_the_references_factors(kind, p):
    a = normal(p, 70, 70)
    factors, pivots, _ = theirs(a)
    for trans, matrix in ("N", a), ("T", a.T), ("C", a.conj().T):
        for count, integer in (1, np.int32), (5, np.int64):
            x = (b := normal(p, 70, count)).copy()
            run(kind, lu.getrs, trans, factors, np.array(pivots, integer), x)
            assert solution_ratio(matrix, x, b) < 1


@pytest.mark.parametrize("kind", kinds())
def test_swaps_over_several_batches_in_any_direction(kind):
    n = 2100
    pivots = np.random.default_rng(0).integers(1, n + 1, n, np.int32)
    for step in 1, -1:
        expected = (b := normal("d", n, 2)).copy("F")
        lapack()("dlaswp", 2, expected, n, 1, n, pivots, step)
        run(kind, panels.swap_rows, b, pivots, 0, step < 0)
        assert np.array_equal(b, expected)


def test_pivots_that_name_no_row_touch_nothing():
    expected = (b := normal("d", 4, 2)).copy()
    run(kinds()[0], panels.swap_rows, b, np.array([0, 5, -7, 2**31 - 1], np.int32))
    assert np.array_equal(b, expected)


def test_gesv_with_no_right_side_still_factors():
    a, pivots, info = normal("d", 20, 20), poison(20, np.int32), poison((), np.int32)
    expected = theirs(a)
    run(kinds()[0], lu.gesv, a, pivots, np.zeros((20, 0)), info)
    assert (pivots.tolist(), info) == expected[1:]


@pytest.mark.parametrize("kind", kinds())
def test_under_a_small_memory_limit(kind):
    check(new_stream(kind, limit=1 << 18), normal("d", 300, 70))
