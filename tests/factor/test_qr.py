"""QR against the reference LAPACK: the same reflectors, and test ratios as its testers form them."""

from unittest import mock

import numpy as np
import pytest

from clublas.device.tuning import kind_of
from clublas.launchers import qr
from clublas.operations.lapack.qr import geqrf, orgqr, ormqr
from support.factor import lapack, poison, run
from support.libraries import DTYPES, device, kinds, new_stream

QUICK = {("cpu", "z"), ("gpu", "s"), ("sm_90", "d")}
EVERYWHERE = [
    pytest.param(kind, p, marks=[] if (kind, p) in QUICK else pytest.mark.long) for kind in kinds() for p in "sdcz"
]
OWN = [pytest.param(kind_of(device()), p, marks=[] if p == "z" else pytest.mark.long) for p in "sdcz"]


def random(p, rows, cols, seed=0):
    real, imaginary = np.random.default_rng([rows, cols, seed]).standard_normal((2, rows, cols))
    return np.asfortranarray(real + 1j * imaginary if p in "cz" else real, DTYPES[p])


def eps(p):
    return float(np.finfo(DTYPES[p]).eps) / 2


def call(p, name, *arguments):
    """With the arguments that come before WORK."""
    work, info = np.empty(1 << 17, DTYPES[p]), np.ones((), np.int32)
    lapack()(p + (name.replace("or", "un") if p in "cz" else name), *arguments, work, work.size, info)
    assert info == 0


def theirs(p, a):
    factors, tau = a.copy("F"), poison(min(a.shape), a.dtype)
    call(p, "geqrf", *a.shape, factors, len(a), tau)
    return factors, tau


def ours(stream, a):
    factors, tau = a.copy("F"), poison(min(a.shape), a.dtype)
    run(stream, geqrf, factors, tau)
    return factors, tau


def stream_of(kind, limit=None, units=None):
    """One GEMM tile, since each costs a compilation."""
    stream = new_stream(kind, limit)
    for parameters in stream.device.tuning["gemm"].values():
        if "tiles" in parameters:
            parameters["tiles"] = parameters["tiles"][-1:]
    stream.device.units = units or stream.device.units
    return stream


def orthogonality(p, q):
    q = q.astype(np.result_type(q, float))
    return np.linalg.norm(np.eye(q.shape[1]) - q.conj().T @ q, 1) / (len(q) * eps(p))


def ratios(p, a, factors, tau):
    """Of the residual, column by column, and of Q's orthogonality. Q is formed in double precision."""
    (m, _), k, wide = a.shape, len(tau), "z" if p in "cz" else "d"
    q = np.array(factors[:, :k], DTYPES[wide], order="F")
    call(wide, "orgqr", m, k, k, q, m, tau.astype(q.dtype))
    sizes = np.where(a.any(0), abs(a).max(0), 1).astype(float)
    a, r = a / sizes, np.triu(factors[:k]) / sizes
    residual = (abs(a - q @ r).sum(0) / np.maximum(abs(a).sum(0), 1)).max()
    return np.array([residual / (m * eps(p)), orthogonality(p, q)])


def check_ratios(stream, p, a):
    factors, tau = ours(stream, a)
    assert (ratios(p, a, factors, tau) <= np.maximum(1, 2 * ratios(p, a, *theirs(p, a)))).all()
    assert not factors.diagonal().imag.any()


def check_same(stream, p, a):
    (factors, tau), (expected, expected_tau) = ours(stream, a), theirs(p, a)
    sizes = np.triu(np.broadcast_to(abs(np.triu(expected)).max(0), a.shape)) + np.tri(*a.shape, -1)
    assert (abs(factors - expected) <= 1000 * eps(p) * sizes).all()
    assert abs(tau - expected_tau).max() <= 1000 * eps(p)
    assert ((tau == 0) == (expected_tau == 0)).all()


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_the_references_factors_in_every_shape(kind, p):
    stream = stream_of(kind)
    for shape in (1, 1), (1, 5), (7, 1), (2, 2), (16, 16), (32, 32), (33, 33), (20, 75), (101, 70), (600, 35):
        check_same(stream, p, random(p, *shape))


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_columns_that_need_no_reflector_or_have_no_sign(kind, p):
    stream, a = stream_of(kind), random(p, 50, 40)
    check_same(stream, p, np.triu(a))
    check_same(stream, p, np.triu(a.real).astype(a.dtype))
    check_same(stream, p, np.zeros_like(a))
    a[:, [3, 35]] = 0
    for zero in 0.0, -0.0:
        a[0, 0] = zero
        check_same(stream, p, a)


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_the_ends_of_the_range(kind, p):
    stream, a, limits = stream_of(kind), random(p, 300, 36), np.finfo(DTYPES[p])
    small, large = limits.tiny * 64, limits.max / 1024
    for scales in small, large, np.resize([small, large, 1, large, small], 36):
        check_same(stream, p, (a * scales).astype(a.dtype))
    check_same(stream, p, ((1 + abs(random(p, 3000, 3))) * (limits.max / 2048)).astype(a.dtype))
    column = a[:, :1].copy()
    column[0], column[1:] = large, column[1:] * small
    check_same(stream, p, column)
    subnormal = a[:, :1] * (limits.tiny / 64)
    factors, tau = ours(stream, subnormal)
    expected, expected_tau = theirs(p, subnormal)
    assert abs(factors - expected).max() <= 10 * eps(p) and abs(tau - expected_tau).max() <= 10 * eps(p)


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_ratios_of_graded_and_nearly_singular_matrices(kind, p):
    stream, a, (m, n) = stream_of(kind), random(p, 300, 70), (300, 70)
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    down = np.geomspace(1, eps(p) ** 2, m)[:, None]
    for hard in a, a * down, a * down[::-1], u * np.geomspace(1, eps(p), n) @ vh, a[:, :9] @ a[:9], np.ones((m, n)):
        check_ratios(stream, p, hard.astype(a.dtype))


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_nan_leaves_the_columns_before_it_alone(kind, p):
    stream, a = stream_of(kind), random(p, 300, 40)
    clean, clean_tau = ours(stream, a)
    a[290, 20] = np.nan
    factors, tau = ours(stream, a)
    assert (factors[:, :20] == clean[:, :20]).all() and (tau[:20] == clean_tau[:20]).all()
    assert np.isnan(tau[20:]).all() and np.isnan(factors.diagonal()[20:]).all()


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_tall_panels_whether_or_not_their_groups_meet(kind, p):
    """A CPU device cannot run 40 groups at once, so there one of them closes the counter."""
    for units, rows in (1, 700), (2, 1300), (40, 9001):
        check_same(stream_of(kind, units=units), p, random(p, rows, 5 if units > 2 else 34))
    with mock.patch.object(qr, "PATIENCE", 0):
        check_same(stream_of(kind, units=5), p, random(p, 1200, 34))


@pytest.mark.parametrize(("kind", "p"), EVERYWHERE)
def test_groups_that_wait_for_each_other(kind, p):
    stream = stream_of(kind)
    with mock.patch.object(qr, "PATIENCE", 1 << 40):
        for rows in 300, 2500:
            check_same(stream, p, random(p, rows, 34))


def check_q(stream, p, m, n, k, others):
    """orgqr and ormqr, on the reference's reflectors. R is not theirs to read."""
    a = random(p, m, k)
    a[:, 1:2] = 0
    reflectors, tau = theirs(p, a) if k else (a, np.empty(0, a.dtype))
    reflectors[np.triu_indices(k)] = np.nan
    q = poison((m, n), a.dtype)
    q[:, :k] = reflectors
    call(p, "orgqr", m, n, k, expected := q.copy("F"), m, tau)
    run(stream, orgqr, q, tau)
    assert abs(q - expected).max() <= (10 + m) * eps(p)
    for side in "LR" if k else "":
        for trans in "N", "C" if p in "cz" else "T":
            c, kept = random(p, m, others) if side == "L" else random(p, others, m), reflectors.copy()
            call(p, "ormqr", side, trans, *c.shape, k, reflectors, m, tau, expected := c.copy("F"), len(c))
            run(stream, ormqr, side == "L", trans, reflectors, tau, c)
            assert abs(c - expected).max() <= (10 + m) * eps(p) * abs(expected).max()
            assert reflectors.tobytes() == kept.tobytes()


@pytest.mark.parametrize(("kind", "p"), [*OWN, pytest.param("gpu", "c", marks=pytest.mark.long)])
def test_forming_and_applying_q(kind, p):
    stream = stream_of(kind)
    for sizes in (1, 1, 1, 1), (5, 3, 0, 1), (9, 9, 9, 1), (40, 30, 17, 3), (300, 280, 270, 20):
        check_q(stream, p, *sizes)


@pytest.mark.parametrize(("kind", "p"), OWN)
def test_q_is_as_orthogonal_as_the_references(kind, p):
    stream = stream_of(kind)
    for n in 50, 200:
        a = random(p, n, n)
        (q, tau), (expected, expected_tau) = ours(stream, a), theirs(p, a)
        run(stream, orgqr, q, tau)
        call(p, "orgqr", n, n, n, expected, n, expected_tau)
        assert orthogonality(p, q) <= 1.5 * orthogonality(p, expected)


@pytest.mark.parametrize(("kind", "p"), OWN)
@pytest.mark.parametrize("in_place", [32, qr.IN_PLACE])
def test_blocks_within_blocks(kind, p, in_place):
    stream = stream_of(kind)
    with mock.patch.multiple(qr, BLOCK=32, BLOCKS_ACROSS=1, IN_PLACE=in_place):
        for shape in (250, 230), (110, 260):
            check_same(stream, p, random(p, *shape))
        check_q(stream, p, 210, 200, 150, 120)


@pytest.mark.parametrize(("kind", "p"), OWN)
@pytest.mark.parametrize("limit", [1 << 16, 1 << 22])
def test_workspace_is_bounded(kind, p, limit):
    stream = stream_of(kind, limit)
    for shape in (70, 300), (700, 70):
        check_same(stream, p, random(p, *shape))
    check_q(stream, p, 70, 60, 50, 300)
    assert stream.workspace.size <= limit // 4


@pytest.mark.parametrize("kind", kinds())
@pytest.mark.parametrize("rows", [300_000, pytest.param(17_000_000, marks=pytest.mark.long)])
def test_the_error_of_a_panels_sums_does_not_grow_with_its_height(kind, rows):
    """Equal terms are the hard case: their roundings all lean one way."""
    a = np.full((rows, 2), 0.1, np.float32, "F")
    a[::3, 1] = 0.7
    factors, tau = ours(stream_of(kind, units=1), a)
    q = factors.astype(float, "F")
    call("d", "orgqr", rows, 2, 2, q, rows, tau.astype(float))
    assert abs(q.T @ q - np.eye(2)).max() <= 16 * eps("s")
    assert np.linalg.norm(q @ np.triu(factors[:2]) - a) <= 16 * eps("s") * np.linalg.norm(a.astype(float))
