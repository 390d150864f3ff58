"""Small inputs that other BLAS libraries got wrong, in every precision and on every kernel path."""

import numpy as np
import pytest

from support.cases import Maker, assert_agrees
from support.libraries import DTYPES, DeviceMode, clublas, kinds, on_host, reference, running_as

NAN, INF = np.nan, np.inf
REALS = {"s": np.float32, "d": np.float64, "c": np.float32, "z": np.float64}
every_precision = pytest.mark.parametrize("p", "sdcz")


@pytest.fixture(params=[*kinds(), "thunking"])
def blas(request):
    with running_as(kinds()[0] if request.param == "thunking" else request.param):
        yield clublas("thunking") if request.param == "thunking" else DeviceMode(offset=0)


def array(p, *values):
    return np.array(values, DTYPES[p])


def named(p, family):
    return {"c": "sc", "z": "dz"}.get(p, p) + family


@every_precision
@pytest.mark.parametrize(
    ("k", "alpha", "a", "beta", "c", "expected"), [(1, 1, 2, 0, NAN, 6), (1, 0, NAN, 2, 5, 10), (0, INF, NAN, 2, 5, 10)]
)
def test_gemm_reads_only_what_it_needs(blas, p, k, alpha, a, beta, c, expected):
    t, out = DTYPES[p], array(p, c)
    assert blas(p + "gemm", "N", "N", 1, 1, k, t(alpha), array(p, a), 1, array(p, 3), 1, t(beta), out, 1) == 0
    assert out[0] == expected


@every_precision
def test_gemv_without_columns_leaves_y(blas, p):
    t, y = DTYPES[p], array(p, 5)
    assert blas(p + "gemv", "N", 1, 0, t(1), array(p, NAN), 1, array(p, NAN), 1, t(0), y, 1) == 0
    assert y[0] == 5


@every_precision
def test_scaling_by_zero_is_arithmetic(blas, p):
    x = np.tile(array(p, NAN, INF), 300)
    blas(p + "scal", x.size, DTYPES[p](0), x, 1)
    assert np.isnan(x.real).all()


@every_precision
@pytest.mark.parametrize("count", [1, 4096, 90000])
def test_norms_neither_overflow_nor_underflow(blas, p, count):
    real = REALS[p]
    for value in (2e20, 2e-28, 3e-42, 1e35) if real is np.float32 else (7.457e-310, 2e-200, 2e200, 1e305):
        norm = blas(named(p, "nrm2"), count, np.full(count, value, DTYPES[p]), 1, result=real)
        assert norm == pytest.approx(float(real(value)) * count**0.5, rel=40 * float(np.finfo(real).eps), abs=0)
    padding = [0] * count
    assert blas(named(p, "nrm2"), count + 1, array(p, -INF, *padding), 1, result=real) == INF
    assert np.isnan(blas(named(p, "nrm2"), count + 2, array(p, INF, *padding, NAN), 1, result=real))


@every_precision
def test_zero_increments(blas, p):
    assert blas(named(p, "nrm2"), 4, array(p, 1), 0, result=REALS[p]) == 2
    for n in (3, 3000):
        y = array(p, 0)
        blas(p + "axpy", n, DTYPES[p](1), array(p, *range(1, n + 1)), 1, y, 0)
        assert y[0] == n * (n + 1) // 2
    for family in ("copy", "swap"):
        for steps in ((0, 1), (1, 0), (0, 0), (-1, 0)):
            x, y = Maker(p, 0).numbers(2, 700)
            assert_agrees(blas, reference(), p + family, [700, x, steps[0], y, steps[1]])


@every_precision
def test_negative_increments_differ_by_routine(blas, p):
    x = array(p, 3, 4)
    assert blas(named(p, "nrm2"), 2, x, -1, result=REALS[p]) == 5
    assert blas(named(p, "asum"), 2, x, -1, result=REALS[p]) == 0
    assert blas(f"i{p}amax", 2, x, -1) == 0


@every_precision
def test_the_first_largest_wins(blas, p):
    cases = [(3, [1, 3, 3], 1, 2), (2, [1, 9, 2], 2, 2), (2, [0, 0], 1, 1), (0, [1], 1, 0), (3, [0, NAN, INF], 1, 3)]
    for n, values, step, expected in [*cases, (2, [NAN, INF], 1, 1), (2, [NAN, NAN], 1, 1)]:
        assert blas(f"i{p}amax", n, array(p, *values), step) == expected
    long = np.ones(100_000, DTYPES[p])
    long[[700, 41_234, 41_235, 99_999]] = NAN, -3, 3, 3
    assert blas(f"i{p}amax", long.size, long, 1) == 41_235


@pytest.mark.parametrize("p", "cz")
def test_complex_size_is_the_sum_of_the_parts(blas, p):
    assert blas(f"i{p}amax", 2, array(p, 5, 3 + 3j), 1) == 2
    assert blas(p + "dotc", 3, array(p, *[1 + 1j] * 3), 1, array(p, *[1 + 1j] * 3), 1, result=DTYPES[p]) == 6


@pytest.mark.parametrize("p", "cz")
@pytest.mark.parametrize(("alpha", "expected"), [(1, 6), (0, 1 + 7j)])
def test_hermitian_updates_leave_a_real_diagonal_unless_they_return_early(blas, p, alpha, expected):
    real, c, a = REALS[p], array(p, 1 + 7j), array(p, 1 + 7j)
    blas(p + "herk", "L", "N", 1, 1, real(alpha), array(p, 1 + 2j), 1, real(1), c, 1)
    blas(p + "her", "L", 1, real(alpha), array(p, 1 + 2j), 1, a, 1)
    assert c[0] == a[0] == expected


def solve(blas, p, routine, a, b, diag="N"):
    n, x, stored = len(b), b.copy(), a.ravel("F")
    if routine == "trsm":
        assert blas(p + routine, "L", "L", "N", diag, n, 1, DTYPES[p](1), stored, n, x, n) == 0
    else:
        assert blas(p + routine, "L", "N", diag, n, stored, n, x, 1) == 0
    return x


@every_precision
@pytest.mark.parametrize("routine", ["trsm", "trsv"])
def test_solves_divide(blas, p, routine):
    tiny = 1e-310 if p in "dz" else 1e-40
    for diagonal in (array(p, tiny), array(p, *[tiny, 49, 0.1 / np.finfo(REALS[p]).tiny] * 50)):
        assert (solve(blas, p, routine, np.diag(diagonal), diagonal) == 1).all()


@every_precision
@pytest.mark.parametrize("routine", ["trsm", "trsv"])
@pytest.mark.parametrize("n", [32, 150])
def test_solves_are_backward_stable(blas, p, routine, n):
    rng = np.random.default_rng(n)
    a = (np.tril(rng.uniform(-1, -0.5, (n, n)), -1) + np.eye(n)).astype(DTYPES[p])
    b = (a @ rng.uniform(-1, 1, n)).astype(DTYPES[p])
    x = solve(blas, p, routine, a, b, "U").astype(np.clongdouble)
    assert (abs(a @ x - b) / (abs(a) @ abs(x))).max() < 10 * np.finfo(REALS[p]).eps


@pytest.mark.parametrize("p", "sd")
def test_an_infinity_does_not_cross_a_zero_triangle(blas, p):
    n = 200
    a, x = np.ones(n * n, DTYPES[p]), np.ones(n, DTYPES[p])
    x[150] = INF
    b, expected = x.copy(), [*range(1, 151), *[INF] * 50]
    blas(p + "trmv", "L", "N", "N", n, a, n, x, 1)
    blas(p + "trmm", "L", "L", "N", "N", n, 1, DTYPES[p](1), a, n, b, n)
    assert x.tolist() == b.tolist() == expected


@pytest.mark.parametrize("k", [0, 1])
def test_an_infinity_does_not_leave_its_band(blas, k):
    n = 70
    ours, theirs = (np.array([INF] + [2.0] * (n - 1)) for _ in range(2))
    blas("dtbsv", "L", "N", "N", n, k, np.full(2 * n, 2.0), 2, ours, 1)
    reference()("dtbsv", "L", "N", "N", n, k, np.full(2 * n, 2.0), 2, theirs, 1)
    assert ours.tolist() == theirs.tolist()


@every_precision
def test_a_diagonal_system_of_any_length(blas, p):
    make = Maker(p, 0)
    for n, uplo, trans, step in (1, "U", "N", 1), (70, "L", "T", -2), (70, "U", "C", 1), (70_000, "U", "N", 1):
        a = make.numbers(3 * n) + 3
        a[1::3] = a[2::3] = NAN
        assert_agrees(blas, reference(), p + "tbsv", [uplo, trans, "N", n, 0, a, 3, make.numbers(abs(step) * n), step])


@every_precision
def test_rotg_is_scaled(p):
    huge = 1e300 if p in "dz" else 1e38
    for f, g in ((huge, huge), (1 / huge, -1 / huge), (0, 2), (2, 0), (0, 0), (-3, 4), (4, -3), (1, huge), (huge, 1)):
        phases = (0.6 + 0.8j, 1j) if p in "cz" else (1, 1)
        ours, theirs = (
            [
                *(on_host([v], DTYPES[p]) for v in (f * phases[0], g * phases[1])),
                on_host([NAN], REALS[p]),
                on_host([NAN], DTYPES[p]),
            ]
            for _ in range(2)
        )
        assert clublas("device")(p + "rotg", *ours) == 0
        reference()(p + "rotg", *theirs)
        np.testing.assert_allclose(
            np.concatenate(ours), np.concatenate(theirs), rtol=8 * np.finfo(REALS[p]).eps, atol=1e-44
        )


def rotmg(library, p, *values):
    cells = [*(on_host([value], DTYPES[p]) for value in values), on_host([0] * 5, DTYPES[p])]
    library(p + "rotmg", *cells)
    return np.concatenate(cells).tolist()


@pytest.mark.parametrize("p", "sd")
def test_rotmg(p):
    assert rotmg(clublas("device"), p, 1.6e9, 8e8, 8, 7)[4:] == pytest.approx([-1, 4096, -3584, 1792, 4096], rel=1e-6)
    # The reference never ends here. Its formulas give h21 = -y / x, h12 = d2 y / (d1 x) = 0, and so u = 1.
    assert rotmg(clublas("device"), p, INF, 1, 2, 3) == [INF, 1, 2, 3, 0, 0, -1.5, 0, 0]
    for values in np.random.default_rng(0).uniform(-1, 4, (200, 4)):
        assert rotmg(clublas("device"), p, *values) == pytest.approx(rotmg(reference(), p, *values), rel=1e-4)


def test_rotmg_always_ends():
    d1, d2, x1, _, *param = rotmg(clublas("device"), "s", 1, np.nextafter(np.float32(-169 / 81), np.float32(1)), 13, 9)
    assert [d1, d2, x1, *param] == [0, 0, 0, -1, 0, 0, 0, 0]
