"""Whether a singular matrix of small integers is found out depends on every rounding. Ours are the reference's."""

import platform

import numpy as np
import pytest

from clublas.operations.lapack import batched_lu, cholesky, lu
from support.factor import Triangle, everywhere, lapack, poison, run
from support.libraries import DTYPES, new_stream

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere the reference's products are fused")
anywhere = everywhere(("cpu", "d"), ("gpu", "z"), ("sm_90", "s"))


def integers(p, rng, *shape):
    real, imaginary = rng.integers(-4, 5, (2, *shape))
    return (real + 1j * imaginary if p in "cz" else real).astype(DTYPES[p])


def singular(p, rng, m, n):
    rank = min(m, n) - 1
    return np.asfortranarray(integers(p, rng, m, rank) @ integers(p, rng, rank, n))


def theirs(p, a):
    factors, pivots, info = a.copy("F"), poison(min(a.shape), np.int32), poison((), np.int32)
    lapack()(p + "getrf", *a.shape, factors, len(a), pivots, info)
    return factors.tolist(), pivots.tolist(), int(info)


@anywhere
def test_lu(kind, p):
    stream, rng, found_out = new_stream(kind), np.random.default_rng(0), 0
    shapes = [(2, 2), (3, 3), (4, 4), (5, 3), (3, 7)] * 8 + [(12, 12), (32, 32), (32, 5), (2, 32)]
    for index, shape in enumerate(shapes):
        a, integer = singular(p, rng, *shape), (np.int32, np.int64)[index % 2]
        expected, pivots, info = theirs(p, a), poison(min(shape), integer), poison((), integer)
        run(stream, lu.getrf, a, pivots, info)
        assert (a.tolist(), pivots.tolist(), int(info)) == expected
        found_out += info > 0
    assert 0 < found_out < len(shapes)


@anywhere
def test_batches(kind, p):
    stream, rng = new_stream(kind), np.random.default_rng(0)
    for n in 2, 3, 6, 40:
        a = np.array([singular(p, rng, n, n) for _ in range(20)])
        expected = [theirs(p, member) for member in a]
        pivots, info = poison((len(a), n, 1), np.int32), poison((len(a), 1, 1), np.int32)
        run(stream, batched_lu.getrf, a, pivots, info)
        assert list(zip(a.tolist(), pivots[..., 0].tolist(), info.ravel().tolist(), strict=True)) == expected


@anywhere
def test_cholesky(kind, p):
    """Beyond order 3, the reference sums U's terms in another order than L's."""
    stream, rng, verdicts = new_stream(kind), np.random.default_rng(0), set()
    for uplo, n in [("L", 2), ("U", 2), ("L", 3), ("U", 3), ("L", 7), ("L", 32)] * 10:
        half, info, expected = integers(p, rng, n, n - 1), poison((), np.int32), poison((), np.int32)
        a = np.asfortranarray(half @ half.conj().T)
        lapack()(p + "potrf", uplo, n, a.copy("F"), n, expected)
        run(stream, cholesky.potrf, Triangle(a, uplo == "L"), info)
        assert info == expected
        verdicts.add(bool(info))
    assert verdicts == {True, False}
