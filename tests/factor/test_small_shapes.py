"""Each factorisation at many small shapes. A kernel shares such a matrix out by both of its sides, so a fault may show
only where it is wide or tall in some proportion."""

from itertools import product

import numpy as np
import pytest

from clublas.operations.lapack import batched_qr, cholesky, eigen, least_squares, lu, qr, svd
from clublas.view import HERMITIAN
from support.factor import Triangle, everywhere, poison, run
from support.libraries import DTYPES, new_stream
from support.spectra import normal

SHAPES = [*product((1, 2, 3, 6, 11, 16, 19, 31, 32, 33), repeat=2)]
anywhere = everywhere(("gpu", "d"))


@pytest.fixture
def stream(kind):
    return new_stream(kind)


def matrices(p, shapes=SHAPES):
    rng = np.random.default_rng(3)
    return (normal(rng, p, *shape).astype(DTYPES[p]) for shape in shapes)


def assert_close(got, wanted, condition=1):
    bound = 100 * condition * np.finfo(got.dtype).eps * np.linalg.norm(wanted)
    assert np.linalg.norm(got - wanted) <= bound, wanted.shape


@everywhere(("gpu", "d"), ("sm_90", "z"))
def test_lu(stream, p):
    for a in matrices(p):
        (m, n), k = a.shape, min(a.shape)
        pivots, info, rows = poison(k, np.int32), poison((), np.int32), np.arange(m)
        run(stream, lu.getrf, factors := a.copy(), pivots, info)
        for i, partner in enumerate(pivots - 1):
            rows[[i, partner]] = rows[[partner, i]]
        assert_close((np.tril(factors[:, :k], -1) + np.eye(m, k, dtype=a.dtype)) @ np.triu(factors[:k]), a[rows])
        if m <= n:
            run(stream, lu.gesv, a[:, :m].copy(), pivots, x := a.copy(), info)
            assert_close(x, np.linalg.solve(a[:, :m].astype(complex), a), np.linalg.cond(a[:, :m]))


@anywhere
def test_cholesky(stream, p):
    for b, is_lower in product(matrices(p), (True, False)):
        a = b @ b.conj().T + b.size * np.eye(len(b), dtype=b.dtype)
        run(stream, cholesky.posv, Triangle(a.copy(), is_lower), x := b.copy(), poison((), np.int32))
        assert_close(a @ x, b)


@anywhere
def test_qr(stream, p):
    for a in matrices(p):
        reflectors, tau = np.linalg.qr(a.astype(np.result_type(a, float)), "raw")
        run(stream, qr.geqrf, factors := a.copy(), found := poison(len(tau), a.dtype))
        run(stream, batched_qr.geqrf, members := np.stack([a, a]), poison((2, len(tau), 1), a.dtype))
        for got, wanted in (factors, reflectors.T), (members[1], reflectors.T), (found, tau):
            assert_close(got, wanted, np.linalg.cond(a[:, : len(tau)]))


@everywhere()
def test_least_squares_and_the_svd(stream, p):
    for a in matrices(p):
        (m, n), k, info = a.shape, min(a.shape), poison((), np.int32)
        b, wide = next(matrices(p, [(max(m, n), 3)])), a.astype(complex)
        run(stream, least_squares.gels, "N", a.copy(), x := b.copy(), info)
        assert_close(x[:n], np.linalg.pinv(wide) @ b[:m], np.linalg.cond(wide) ** 2)
        u, s, v = poison((m, k), a.dtype), poison(k, a.real.dtype), poison((n, k), a.dtype)
        run(stream, svd.gesvd, a.copy(), s, u, v, info)
        assert_close(s, np.linalg.svd(wide, compute_uv=False))
        assert_close(u * s @ v.conj().T, a)


@everywhere()
def test_eigenproblems(stream, p):
    for half in matrices(p, [(n, n) for n in range(1, 36)]):
        a, w, z = half + half.conj().T, poison(len(half), half.real.dtype), poison(half.shape, half.dtype)
        heev = lambda a, *rest: eigen.heev(a.with_flags(HERMITIAN), *rest)  # noqa: E731
        run(stream, heev, Triangle(a.copy(), True), w, z, poison((), np.int32))
        assert_close(w, np.linalg.eigvalsh(a.astype(complex)))
        assert_close(z * w @ z.conj().T, a)
