"""The SVD, least squares and the inverses, judged by LAPACK's ratios beside the reference's own, or by NumPy."""

from unittest import mock

import numpy as np
import pytest

from clublas.operations.lapack import cholesky, inverses, least_squares, lu, svd
from clublas.view import UNIT
from support.factor import Triangle, everywhere, lapack, poison, run
from support.libraries import DTYPES, is_real_gpu, kinds, new_stream
from support.spectra import are_as_good, general_spectra, normal, orthogonality, residual

anywhere = everywhere(("cpu", "d"), ("cpu", "c"), *([] if "cpu" in kinds() else [("sm_90", "d"), ("gpu", "d")]))


def shapes(kind):
    if is_real_gpu():
        return (1, 1), (5, 3), (32, 32), (33, 33), (20, 300), (130, 70), (520, 600)
    return ((1, 1), (5, 3), (32, 32), (33, 33), (20, 70), (110, 70), (90, 90)) if kind == "cpu" else ((5, 3), (34, 40))


def decompose(stream, a, is_full=False, has_vectors=True):
    *batch, m, n = a.shape
    k, one = min(m, n), [1] * len(batch)
    s, info = poison((*batch, k, *one), a.real.dtype), poison((*batch, *one, *one), np.int32)
    u, vh = (poison((*batch, *shape), a.dtype) for shape in ((m, m if is_full else k), (n if is_full else k, n)))
    vectors = (u, vh) if has_vectors else (None, None)
    run(stream, lambda a, s, u, vh, info: svd.gesvd(a, s, u, vh and vh.adjoint, info), a.copy(), s, *vectors, info)
    return u, s.reshape(*batch, k), vh, info


def reference(a, p):
    (m, n), k = a.shape, min(a.shape)
    u, s, vh = np.zeros((m, k), a.dtype, "F"), np.zeros(k, a.real.dtype), np.zeros((k, n), a.dtype, "F")
    size = 8 * max(m, n) ** 2 + 64
    works = [
        np.zeros(size, a.dtype),
        size,
        *([np.zeros(size, s.dtype)] if p in "cz" else []),
        np.zeros(8 * k, np.int32),
    ]
    lapack()(p + "gesdd", "S", m, n, a.copy(order="F"), m, s, u, m, vh, k, *works, np.zeros((), np.int32))
    return u, s, vh


def ratios(a, u, s, vh):
    v = vh.conj().T
    return np.array([residual(a, u[:, : len(s)], s, v[:, : len(s)]), orthogonality(u), orthogonality(v)])


@anywhere
def test_hard_matrices(kind, p):
    stream = new_stream(kind)
    for m, n in shapes(kind):
        for index, (name, a) in enumerate(general_spectra(p, m, n).items()):
            u, s, vh, info = decompose(stream, a, is_full=index % 2)
            assert info == 0 and (np.diff(s) <= 0).all() and s[-1] >= 0, (name, m, n)
            ours = ratios(a, u, s, vh)
            assert are_as_good(name, ours, lambda a=a: ratios(a, *reference(a, p)), min(m, n)), (name, m, n, ours)
        assert (decompose(stream, a, has_vectors=False)[1] == s).all()


def test_a_nearly_square_matrix_gets_all_its_vectors_orthonormal():
    a = general_spectra("d", 520, 600)["companion"]
    assert ratios(a, *decompose(kinds()[0], a, is_full=True)[:3]).max() <= 1


@anywhere
@pytest.mark.parametrize("shape", [(7, 6, 9), (3, 50, 36), (3, 54, 36), (2, 60, 60)])
def test_batches_and_a_member_that_is_not_finite(kind, p, shape):
    a = normal(np.random.default_rng(0), p, *shape).astype(DTYPES[p])
    a[1, 2, 3] = np.inf
    u, s, vh, info = decompose(kind, a, is_full=True)
    assert info.ravel().tolist() == [member == 1 for member in range(len(a))] and np.isnan(s[1]).all()
    assert all(ratios(a[i], u[i], s[i], vh[i]).max() < 2 for i in range(len(a)) if i != 1)


def assert_close(got, wanted, condition=300):
    assert np.linalg.norm(got - wanted) <= 30 * condition * np.finfo(got.dtype).eps * np.linalg.norm(wanted)


@anywhere
@pytest.mark.parametrize("trans", "NC")
@pytest.mark.parametrize("shape", [(1, 90, 40), (1, 40, 90), (5, 12, 4)])
def test_least_squares_of_full_rank(kind, p, trans, shape):
    rng, info = np.random.default_rng(0), poison((shape[0], 1, 1), np.int32)
    a, b = (normal(rng, p, *each).astype(DTYPES[p]) for each in (shape, (shape[0], max(shape[1:]), 3)))
    system, x = (a if trans == "N" else a.conj().transpose(0, 2, 1)).astype(complex), b.copy()
    run(kind, least_squares.gels, trans, a.copy(), x, info)
    assert not info.any()
    assert_close(x[:, : system.shape[2]], np.linalg.pinv(system) @ b[:, : system.shape[1]])
    a[:, 2], a[:, :, 2] = 0, 0
    run(kind, least_squares.gels, trans, a.copy(), b.copy(), info)
    assert (info == 3).all()
    run(kind, least_squares.gels, trans, 0 * a, b, info)
    assert not info.any() and not b.any()


@anywhere
@pytest.mark.parametrize(("m", "n"), [(90, 40), (40, 90), (9, 9)])
def test_least_squares_of_half_rank(kind, p, m, n):
    a, b = general_spectra(p, m, n)["half rank"], normal(np.random.default_rng(0), p, max(m, n), 3).astype(DTYPES[p])
    x, s, rank, info = b.copy(), poison(min(m, n), a.real.dtype), poison((), np.int32), poison((), np.int32)
    run(kind, least_squares.gelsd, a.copy(), x, s, 1e-3, rank, info)
    assert (rank, info) == (min(m, n) // 2, 0)
    assert_close(x[:n], np.linalg.pinv(a.astype(complex), 1e-3) @ b[:m])


@anywhere
@pytest.mark.parametrize("n", [1, 9, 70])
def test_inverses(kind, p, n):
    stream, info, pivots = new_stream(kind), poison((), np.int32), poison(n, np.int32)
    a = normal(np.random.default_rng(n), p, n, n).astype(DTYPES[p])
    with mock.patch.object(inverses, "LARGEST_LEAF", 16):
        run(stream, lambda a, *rest: (lu.getrf(a, *rest), inverses.getri(a, *rest)), x := a.copy(), pivots, info)
        assert_close(x, np.linalg.inv(a.astype(complex)), np.linalg.cond(a))
        for is_lower, part in (True, np.tril), (False, np.triu):
            x = positive = a @ a.conj().T + n * np.eye(n, dtype=a.dtype)
            run(stream, lambda *it: (cholesky.potrf(*it), inverses.potri(*it)), Triangle(x := x.copy(), is_lower), info)
            assert_close(part(x), part(np.linalg.inv(positive.astype(complex))))
            run(stream, lambda a, info: inverses.trtri(a.with_flags(UNIT), info), Triangle(x := a / n, is_lower), info)
            unit = part(a / n) * (1 - np.eye(n)) + np.eye(n)
            assert_close(part(x), np.linalg.inv(unit) - np.eye(n) + np.diag(np.diag(a / n)))
            x[n // 2, n // 2] = 0
            run(stream, inverses.trtri, Triangle(x, is_lower), info)
            assert info == n // 2 + 1


@anywhere
@pytest.mark.parametrize("n", [5, 70])
def test_cholesky_of_a_batch(kind, p, n):
    a, info = normal(np.random.default_rng(n), p, 4, n, 2 * n).astype(DTYPES[p]), poison((4, 1, 1), np.int32)
    a = a @ a.conj().transpose(0, 2, 1)
    wanted, a[3, n - 2, n - 2] = np.linalg.cholesky(a[:3]), -1
    run(kind, cholesky.potrf, Triangle(a, True), info)
    assert info.ravel().tolist() == [0, 0, 0, n - 1]
    assert_close(np.tril(a[:3]), wanted)
