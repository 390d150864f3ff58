"""Routines that the reference BLAS lacks, and repeated calls, against NumPy in higher precision."""

import numpy as np
import pytest

from support.cases import Maker, assert_agrees
from support.libraries import DeviceMode, clublas, kinds, reference, running_as


@pytest.fixture(params=[kind for kind in kinds() if kind != "sm_90" or "cpu" not in kinds()])
def blas(request):
    with running_as(request.param):
        yield DeviceMode(offset=1)


@pytest.mark.parametrize("p", "sz")
def test_indices_and_sums(blas, p):
    make = Maker(p, 0)
    for n, step in ((5, 1), (70_001, 1), (3000, 3)):
        stored = make.numbers(n * step)
        x = stored[::step]
        size = abs(x.real) + abs(x.imag)
        assert blas(f"i{p}amin", n, stored, step) == size.argmin() + 1
        assert blas(f"i{p}max", n, stored, step) == x.real.argmax() + 1
        assert blas(f"i{p}min", n, stored, step) == x.real.argmin() + 1
        total = blas("ssum" if p == "s" else "dzsum", n, stored, step, result=make.real)
        exact = x.astype(np.clongdouble).sum()
        assert abs(total - (exact.real + exact.imag)) < 100 * n**0.5 * np.finfo(make.real).eps


def test_mixed_precision_dots_sum_in_double(blas):
    x, y = np.array([1e8, 1, -1e8] * 20_000, np.float32), np.ones(60_000, np.float32)
    assert blas("dsdot", x.size, x, 1, y, 1, result=np.float64) == 20_000
    assert blas("sdsdot", x.size, np.float32(0.5), x, 1, y, -1, result=np.float32) == 20_000.5
    assert blas("sdsdot", 0, np.float32(0.5), x, 1, y, 1, result=np.float32) == 0.5


@pytest.mark.parametrize("p", "cz")
def test_rotation_with_a_complex_sine(blas, p):
    make = Maker(p, 1)
    (x, y), c, s = make.numbers(2, 2000), make.real(0.6), make.dtype(0.48 + 0.64j)
    wide_x, wide_y = x.astype(np.clongdouble), y.astype(np.clongdouble)
    assert blas(p + "rot", 2000, x, 1, y, 1, c, s) == 0
    expected = [c * wide_x + s * wide_y, c * wide_y - s.conjugate() * wide_x]
    np.testing.assert_allclose([x, y], expected, atol=8 * np.finfo(make.real).eps)


class SameAddresses:
    """Device mode on allocations that last, so that calls after the first take the short path."""

    def __init__(self):
        self._raw, self._pointers = clublas("device"), {}

    def __call__(self, name, *arguments, result=int):
        arrays = {index: array for index, array in enumerate(arguments) if type(array) is np.ndarray}
        for index, array in arrays.items():
            if (name, index) not in self._pointers:
                self._pointers[name, index] = np.zeros((), np.int64)
                self._raw("alloc", array.size, array.itemsize, self._pointers[name, index])
            self._raw("set_vector", array.size, array.itemsize, array, 1, self._pointers[name, index], 1)
        value = self._raw(name, *(self._pointers.get((name, i), a) for i, a in enumerate(arguments)), result=result)
        for index, array in arrays.items():
            self._raw("get_vector", array.size, array.itemsize, self._pointers[name, index], 1, array, 1)
        return value


@pytest.mark.parametrize("p", "sz")
def test_a_repeated_call_uses_its_own_scalars(p):
    make, n, blas = Maker(p, 2), 150, SameAddresses()
    x, y, a, b, t = make.vector(n), make.vector(n), make.matrix(n, n), make.matrix(n, n), make.matrix(n, n, kind="t")
    with running_as(kinds()[0]):
        for alpha, beta in [(make.scalar(), make.scalar()) for _ in range(12)] * 2:
            calls = {
                p + "axpy": [n, alpha, *x, *y],
                p + "gemv": ["T", n, n, alpha, *a, *x, beta, *y],
                p + "gemm": ["N", "T", n, n, n, alpha, *a, *t, beta, *b],
                p + "trsm": [*"LUNN", n, n, alpha, *t, *b],
                "srot" if p == "s" else "zdrot": [n, *x, *y, alpha.real, beta.real],
                "ssyr2" if p == "s" else "zher2": ["L", n, alpha, *x, *y, *a],
            }
            for name, arguments in calls.items():
                assert_agrees(blas, reference(), name, arguments)


def test_calls_that_take_turns_on_one_kernel_keep_their_own_arrays_and_scalars():
    blas, values = clublas("device"), {"x": np.arange(8.0), "y": np.ones(8)}
    pointers = {name: np.zeros((), np.int64) for name in values}
    with running_as(kinds()[0]):
        for name, pointer in pointers.items():
            assert blas("alloc", 8, 8, pointer) == blas("set_vector", 8, 8, values[name], 1, pointer, 1) == 0
        for name, alpha in zip("xxyxxxyyx", (2, 2, 2, 2, 3, 2, 5, 2, 3), strict=True):
            blas("dscal", 8, np.float64(alpha), pointers[name], 1)
            values[name] *= alpha
        for name, pointer in pointers.items():
            got = np.full(8, np.nan)
            assert blas("get_vector", 8, 8, pointer, 1, got, 1) == 0
            np.testing.assert_array_equal(got, values[name])


@pytest.mark.parametrize("kind", kinds())
def test_a_reduction_by_many_groups_never_takes_the_partial_results_of_the_last(kind):
    blas, pointer, n = clublas("device"), np.zeros((), np.int64), 200_000 if "cpu" in kinds() else 20_000_000
    x = np.random.default_rng(0).permutation(n).astype(float)
    with running_as(kind):
        assert blas("alloc", n, 8, pointer) == blas("set_vector", n, 8, x, 1, pointer, 1) == 0
        wanted = [(start, x[start:].sum(), int(x[start:].argmax()) + 1) for start in (0, n // 3, n // 2 + 1)]
        for start, total, index in wanted * (2 if "cpu" in kinds() else 300):
            assert blas("dasum", n - start, pointer + 8 * start, 1, result=np.float64) == total
            assert blas("idamax", n - start, pointer + 8 * start, 1) == index
