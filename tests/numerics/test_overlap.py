"""On host arrays, inputs are read as they were before the call. On device pointers, CLUBLAS_CHECK names an overlap."""

import numpy as np
import pytest

from clublas.api.host_arrays import HostArrays
from support.libraries import DTYPES, clublas, kinds, new_stream, running_as, running_on

WAYS = {
    "small": (None, {}),
    "in place": (None, {"small": 0}),
    "streamed": (1 << 20, {"small": 0}),
}


@pytest.fixture(params=WAYS)
def blas(request):
    limit, transfer = WAYS[request.param]
    with running_as(kinds()[0], limit, transfer=transfer):
        yield clublas("thunking")


def integers(p, *shape):
    values = np.random.default_rng(0).integers(-3, 4, (2, *shape))
    return np.asfortranarray(values[0] + 1j * values[1] if p in "cz" else values[0], DTYPES[p])


@pytest.mark.parametrize("p", "dc")
@pytest.mark.parametrize(("source", "target"), [(1, 0), (0, 1), (0, 7)])
def test_shifted_vectors(blas, p, source, target):
    n, x = 12_000, integers(p, 12_007)
    old = x.copy()
    assert blas(p + "copy", n, x[source:], 1, x[target:], 1) == 0
    assert np.array_equal(x[target : target + n], old[source : source + n])
    x[:] = old
    assert blas(p + "axpy", n, DTYPES[p](2), x[source:], 1, x[target:], 1) == 0
    assert np.array_equal(x[target : target + n], old[target : target + n] + 2 * old[source : source + n])


@pytest.mark.parametrize("p", "dc")
def test_a_matrix_that_is_input_and_output(blas, p):
    one, zero = DTYPES[p](1), DTYPES[p](0)
    for n in (70, 300):
        u = np.asfortranarray(np.triu(integers(p, n, n)))
        expected = u @ u.T
        assert blas(p + "trmm", *"RUTN", n, n, one, u, n, u, n) == 0
        assert np.array_equal(u, expected)
        a = integers(p, n, n)
        expected = a @ a
        assert blas(p + "gemm", *"NN", n, n, n, one, a, n, a, n, zero, a, n) == 0
        assert np.array_equal(a, expected)


def test_a_vector_inside_the_matrix_that_it_updates(blas):
    n, a = 100, integers("d", 100, 100)
    expected = a + np.outer(a[:, 0], a[0])
    assert blas("dger", n, n, np.float64(1), a, 1, a, n, a, n) == 0
    assert np.array_equal(a, expected)


def test_disjoint_blocks_of_one_array_are_not_copied(blas, monkeypatch):
    monkeypatch.delattr(HostArrays, "_as_it_is_now")
    n, k, one, a = 300, 40, np.float64(1), integers("d", 300, 300)
    expected = a[k:, k:] + a[k:, :k] @ a[:k, k:]
    assert blas("dgemm", *"NN", n - k, n - k, k, one, a[k:], n, a[:, k:], n, one, a[k:, k:], n) == 0
    assert np.array_equal(a[k:, k:], expected)


def test_check_names_an_overlap_on_device_pointers(capfd):
    stream, blas, a, one = new_stream(kinds()[0]), clublas("device"), np.zeros((), np.int64), np.float64(1)
    stream.device.checks = True
    with running_on(stream, replays=False):
        assert blas("alloc", 100, 8, a) == 0
        assert blas("set_vector", 100, 8, np.ones(100), 1, a, 1) == 0
        assert blas("daxpy", 9, one, a, 1, a, 1) == 0
        assert blas("dswap", 10, a, 10, a + 8, 10) == 0
        assert blas("dgemm", *"NN", 5, 5, 5, one, a + 40, 10, a + 400, 10, one, a + 440, 10) == 0
        assert blas("dsyr", "U", 9, one, a + 8, 1, a, 10) == 0  # x is in the other triangle
        assert not capfd.readouterr().err
        assert blas("dcopy", 9, a + 8, 1, a, 1) == 11
        assert "dcopy: the output y overlaps x" in capfd.readouterr().err
        assert blas("dtrmm", *"RUTN", 10, 10, one, a, 10, a, 10) == blas("get_error") == 11
        assert "dtrmm: the output b overlaps a" in capfd.readouterr().err
