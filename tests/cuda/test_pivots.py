"""laswp, and solves whose pivots name rows beyond their order, against the reference LAPACK."""

import numpy as np
import pytest

from support.cuda import call, downloaded, host_memory, made, status, uploaded
from support.factor import lapack

M, N, COLUMNS = 9, 4, 3


@pytest.fixture(scope="module")
def solver():
    yield (handle := made("cusolverDnCreate"))
    call("cusolverDnDestroy", handle)


def placed(cells, is_managed):
    if not is_managed:
        return uploaded(cells)
    managed = host_memory("cudaMallocManaged", len(cells), 1)
    managed[:] = cells
    return managed.ctypes.data


@pytest.mark.parametrize("is_managed", [False, True])
@pytest.mark.parametrize("increment", [1, -1, 3, -2, 0])
def test_laswp(solver, is_managed, increment):
    """The last ranges are replayed."""
    rng = np.random.default_rng(0)
    for k1, k2 in (1, M), (1, 1), (5, 4), (3, 6), (2, 7), (4, 8):
        a, pivots = rng.random(M * COLUMNS), rng.integers(1, M + 1, 3 * M, np.int32)
        there = placed(a, is_managed)
        call("cusolverDnDlaswp", solver, COLUMNS, there, M, k1, k2, uploaded(pivots), increment)
        lapack()("dlaswp", COLUMNS, a, M, k1, k2, pivots, increment)
        assert (downloaded(there, len(a)) == a).all()


def test_laswp_refuses_a_range_that_begins_before_the_first_row(solver):
    assert status("cusolverDnDlaswp", solver, 1, uploaded(np.ones(2)), 2, 0, 1, uploaded(np.ones(2, np.int32)), 1) == 3


def tall_factors(rng):
    a, pivots = rng.random(M * N), np.zeros(N, np.int32)
    a.reshape(N, M)[range(N), [8, 2, 6, 5]] = 9
    lapack()("dgetrf", M, N, a, M, pivots, np.zeros((), np.int32))
    assert pivots.max() == M
    return a, pivots


@pytest.mark.parametrize("is_managed", [False, True])
@pytest.mark.parametrize("trans", "NT")
@pytest.mark.parametrize("is_wide", [False, True])
def test_getrs_swaps_with_rows_beyond_its_order(solver, is_managed, trans, is_wide):
    rng, double, info = np.random.default_rng(0), 1, made("cudaMalloc", 4)
    for ld in M, M + 2, M:
        (a, pivots), b = tall_factors(rng), rng.random(ld * (COLUMNS - 1) + M)
        there, sizes = placed(b, is_managed), ("NT".index(trans), N, COLUMNS)
        if is_wide:
            factors = double, uploaded(a), M, uploaded(pivots.astype(np.int64))
            call("cusolverDnXgetrs", solver, 0, *sizes, *factors, double, there, ld, info)
        else:
            call("cusolverDnDgetrs", solver, *sizes, uploaded(a), M, uploaded(pivots), there, ld, info)
        lapack()("dgetrs", trans, N, COLUMNS, a, M, pivots, b, ld, np.zeros((), np.int32))
        np.testing.assert_allclose(downloaded(there, len(b)), b, rtol=1e-12)


def test_a_pivot_beyond_the_allocation_swaps_nothing_even_after_a_call_that_had_room(solver):
    """B ends an allocation, and its leading dimension reaches past that."""
    cells, identity, pivots = np.arange(64.0), uploaded(np.eye(2)), uploaded(np.array([4, 2], np.int32))
    for start, swapped in (0, True), (8, True), (62, False), (16, True):
        there, expected = uploaded(cells), cells.copy()
        call("cusolverDnDgetrs", solver, 0, 2, 1, identity, 2, pivots, there + 8 * start, 4, 0)
        if swapped:
            expected[[start, start + 3]] = start + 3, start
        assert (downloaded(there, len(cells)) == expected).all()
