"""Recursions that the core expands, on sizes that were never traced. A wrong guard would be a silent wrong answer.

Each test keeps one stream, so nearly every step of a call replays a plan that was traced from other arguments.
The results are judged by the reference LAPACK, or by NumPy in double precision.
"""

from unittest import mock

import numpy as np
import pytest

from clublas.launchers import lu as lu_panels
from clublas.launchers import qr as qr_panels
from clublas.launchers import triangles
from clublas.operations.blas import level3
from clublas.operations.lapack import cholesky, lu, qr
from clublas.plans import nested
from clublas.view import UNIT
from support.factor import Triangle, everywhere, lapack, poison, run
from support.libraries import DTYPES, kinds, new_stream

ROUNDS = 40
anywhere = everywhere(("cpu", "d"), ("cpu", "c"), ("gpu", "s"), ("sm_90", "d"))


class Draws:
    def __init__(self, kind, p):
        self.p, self.rng = p, np.random.default_rng(7)
        self.stream = new_stream(kind, limit=32 << 20, lu={"strip_bytes": 150_000})
        self.tolerance = 300 * np.finfo(DTYPES[p]).eps

    def size(self, most=200):
        return int(most ** self.rng.uniform(0.3, 1)) if self.flip() else int(self.rng.integers(1, most))

    def flip(self):
        return bool(self.rng.integers(2))

    def matrix(self, rows, cols, diagonal=0):
        parts = self.rng.uniform(-1, 1, (2, rows, cols))
        values = parts[0] + 1j * parts[1] if self.p in "cz" else parts[0]
        return np.asfortranarray(values + diagonal * np.eye(rows, cols), DTYPES[self.p])

    def run(self, operation, *arguments):
        offset, padding = self.rng.integers(0, 4, 2).tolist()
        run(self.stream, operation, *arguments, offset=offset, padding=padding)

    def assert_close(self, got, wanted):
        assert np.linalg.norm(got - wanted) <= self.tolerance * np.linalg.norm(wanted), got.shape


@pytest.fixture
def draws(kind, p):
    """Small matrices take the paths of large ones."""
    with (
        mock.patch.multiple(lu_panels, WORTH_OVERLAPPING=20_000, STRIP_PANELS=2),
        mock.patch.multiple(qr_panels, WORTH_OVERLAPPING=2000, BLOCK=32, IN_PLACE=32),
        mock.patch.object(triangles, "LARGEST_BY_TILES", 160),
    ):
        yield Draws(kind, p)


def wide(a):
    return a.astype(np.complex128)


@anywhere
def test_lu(draws):
    for _ in range(ROUNDS):
        m, n = draws.size(260), draws.size(260)
        a, pivots, info = draws.matrix(m, n), poison(min(m, n), np.int32), poison((), np.int32)
        factors, rows = a.copy(order="F"), np.arange(m)
        draws.run(lu.getrf, factors, pivots, info)
        for i, partner in enumerate(pivots - 1):
            rows[[i, partner]] = rows[[partner, i]]
        lower, upper = np.tril(factors, -1)[:, : len(pivots)] + np.eye(m, len(pivots)), np.triu(factors)[: len(pivots)]
        assert info == 0 and abs(lower).max() < 1.5
        draws.assert_close(wide(lower) @ wide(upper), a[rows])


@anywhere
def test_cholesky(draws):
    for _ in range(ROUNDS):
        n, is_lower = draws.size(), draws.flip()
        a = draws.matrix(n, n, n)
        a, info = a + a.conj().T, poison((), np.int32)
        wanted = np.linalg.cholesky(wide(a))
        draws.run(cholesky.potrf, Triangle(a, is_lower), info)
        assert info == 0
        draws.assert_close(np.tril(a if is_lower else a.conj().T), wanted)


@anywhere
def test_qr(draws):
    for _ in range(ROUNDS // 2):
        m, n = draws.size(300), draws.size(150)
        a, tau = draws.matrix(m, n), poison(k := min(m, n), DTYPES[draws.p])
        factors, wanted, work = a.copy(order="F"), a.copy(order="F"), poison(n, a.dtype)
        draws.run(qr.geqrf, factors, tau)
        lapack()(draws.p + "geqrf", m, n, wanted, m, tau.copy(), work, n, np.zeros((), np.int32))
        assert np.allclose(factors, wanted, atol=100 * draws.tolerance)
        q, c = factors[:, :k].copy(order="F"), a.copy(order="F")
        draws.run(qr.orgqr, q, tau)
        draws.assert_close(wide(q) @ wide(np.triu(factors[:k])), a)
        draws.run(qr.ormqr, True, "C", factors[:, :k], tau, c)
        draws.assert_close(c, np.triu(factors))


@anywhere
@pytest.mark.parametrize("solves", [False, True])
def test_triangles(draws, solves):
    for _ in range(ROUNDS):
        m, n, (left, is_lower, is_unit, turns, conjugates) = (
            draws.size(),
            draws.size(),
            (draws.flip() for _ in range(5)),
        )
        order, alpha = m if left else n, draws.matrix(1, 1).item()
        a, b = draws.matrix(order, order, order) / order, draws.matrix(m, n)
        whole = wide(np.tril(a) if is_lower else np.triu(a))
        if is_unit:
            np.fill_diagonal(whole, 1)
        whole = whole.T if turns else whole
        whole = np.linalg.matrix_power(whole.conj() if conjugates else whole, -1 if solves else 1)
        wanted = alpha * (whole @ b if left else b @ whole)

        def operation(a, b, how=(left, alpha, is_unit, turns, conjugates)):
            left, alpha, is_unit, turns, conjugates = how
            a = (a.T if turns else a).with_flags(UNIT if is_unit else 0)
            (level3.trsm if solves else level3.trmm)(left, alpha, a.conjugate if conjugates else a, b)

        draws.run(operation, Triangle(a, is_lower), b)
        draws.assert_close(b, wanted)


@pytest.mark.skipif("cpu" not in kinds(), reason="a CPU's kernels take gigabytes of a GPU for their private arrays")
def test_tracing_dies_away_while_sizes_keep_changing():
    draws, counts = Draws("cpu", "d"), []
    with mock.patch.object(nested.Instance, "trace", autospec=True, side_effect=nested.Instance.trace) as trace:
        for n in draws.rng.permutation(np.arange(20, 320)).tolist():
            draws.run(lu.gesv, draws.matrix(n, n), poison(n, np.int32), draws.matrix(n, 3), poison((), np.int32))
            counts.append(trace.call_count)
    assert counts[-1] - counts[len(counts) // 2] <= 3 < counts[0]
