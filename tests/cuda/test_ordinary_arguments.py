"""Arguments that the reference BLAS would refuse, and that NVIDIA's libraries take."""

import numpy as np
import pytest

from support.cuda import call, downloaded, host_memory, made, new_handle, status, uploaded
from support.libraries import kinds, running_as

ONE, ZERO = np.ones(1), np.zeros(1)


@pytest.mark.parametrize("kind", kinds())
@pytest.mark.parametrize("is_transposed", [False, True])
def test_gemv_sums_rows_with_one_element_for_x(kind, is_transposed):
    with running_as(kind), new_handle() as handle:
        for m, n in (2, 3), (64, 512), (1500, 300):
            a = np.asfortranarray(np.random.default_rng(m).integers(-9, 9, (m, n)), float)
            expected, managed = 3 * a.sum(0 if is_transposed else 1), host_memory("cudaMallocManaged", 1, 1)
            managed[0] = 3
            for x in uploaded(np.array([3, np.nan])), managed:
                y = uploaded(np.full(len(expected), np.nan))
                call("cublasDgemv_v2", handle, is_transposed, m, n, ONE, uploaded(a), m, x, 0, ZERO, y, 1)
                assert (downloaded(y, len(expected)) == expected).all()
        call("cudaDeviceReset")


def freed():
    call("cudaFree", address := made("cudaMalloc", 1 << 20))
    return address


@pytest.mark.parametrize("invalid", [lambda: 0, freed])
def test_an_array_need_not_be_valid_if_a_scalar_on_the_device_is_zero(invalid):
    a, zero, two = uploaded(np.arange(4.0)), uploaded(ZERO), uploaded(2 * ONE)
    with new_handle(on_device=True) as handle:
        c = uploaded(np.full(4, np.nan))
        call("cublasDgeam", handle, 1, 0, 2, 2, two, a, 2, zero, invalid(), 2, c, 2)
        assert list(downloaded(c, 4)) == [0, 4, 2, 6]
        call("cublasDgemm_v2", handle, 0, 0, 2, 2, 2, zero, invalid(), 2, invalid(), 2, two, c, 2)
        assert list(downloaded(c, 4)) == [0, 8, 4, 12]
        assert status("cublasDgeam", handle, 1, 0, 2, 2, two, a, 2, two, invalid(), 2, c, 2) in (7, 11)
        assert list(downloaded(c, 4)) == [0, 8, 4, 12]


@pytest.mark.parametrize(("work", "size"), [(0, 0), (0, 1 << 20), (1, 0), (1, -1)])
def test_a_short_or_null_workspace_serves(work, size):
    solver, work, info = made("cusolverDnCreate"), made("cudaMalloc", work), uploaded(np.full(1, 77, np.int32))
    a, tau = uploaded(np.array([3.0, 4.0])), uploaded(np.full(1, np.nan))
    call("cusolverDnDgeqrf", solver, 2, 1, a, 2, tau, work, size, info)
    assert list(downloaded(a, 2)) == [-5, 0.5]
    call("cusolverDnDorgqr", solver, 2, 1, 1, a, 2, tau, work, size, info)
    np.testing.assert_allclose(downloaded(a, 2), [-0.6, -0.8])
    a = uploaded(np.array([16.0]))
    call("cusolverDnDpotrf", solver, 0, 1, a, 1, work, size, info)
    call("cusolverDnXpotrf", solver, 0, 0, 1, 1, a, 1, 1, work, max(size, 0), 0, 0, info)
    call("cusolverDnDgetrf", solver, 1, 1, a, 1, work, 0, info)
    assert (downloaded(a, 1), downloaded(info, 1, np.int32)) == (2, 0)
    call("cusolverDnDestroy", solver)
