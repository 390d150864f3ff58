"""A program may take all that cudaMemGetInfo reports, and give a routine any workspace or none."""

import numpy as np
import pytest

from support.cuda import call, downloaded, made, new_handle, uploaded
from support.libraries import kinds, running_as

N, LOWER, ONE, ZERO = 300, 0, np.ones(1), np.zeros(1)


def take_all_memory():
    sizes = np.zeros(2, np.int64)
    call("cudaMemGetInfo", sizes, sizes[1:])
    made("cudaMalloc", sizes[0])
    call("cudaMemGetInfo", sizes, sizes[1:])
    assert sizes[0] == 0


@pytest.mark.parametrize("has_workspace", [False, True], ids=["null", "short"])
def test_routines_find_their_own_room(has_workspace):
    """Two streams take turns, so that one's workspace is in the other's way."""
    rng = np.random.default_rng(1)
    a = rng.uniform(-1, 1, (N, N))
    a, b = a + a.T + N * np.eye(N), rng.uniform(-1, 1, (3, N))
    with running_as(kinds()[0], 64 << 20), new_handle(made("cudaStreamCreate")) as blas:
        solver, work = made("cusolverDnCreate"), (made("cudaMalloc", 8) if has_workspace else 0, has_workspace)
        lu, cholesky, qr, whole, *solutions = map(uploaded, (a, a, a, a, b, b, b))
        product, pivots, tau, info = (made("cudaMalloc", 8 * size) for size in (3 * N, N, N, 1))
        call("cublasSetWorkspace_v2", blas, *work)
        take_all_memory()
        call("cusolverDnDgetrf", solver, N, N, lu, N, work[0], pivots, info)
        call("cusolverDnDgetrs", solver, 0, N, 3, lu, N, pivots, solutions[0], N, info)
        call("cublasDsymm_v2", blas, 0, LOWER, N, 3, ONE, whole, N, solutions[0], N, ZERO, product, N)
        call("cusolverDnDpotrf", solver, LOWER, N, cholesky, N, *work, info)
        call("cusolverDnDpotrs", solver, LOWER, N, 3, cholesky, N, solutions[1], N, info)
        call("cusolverDnDgeqrf", solver, N, N, qr, N, tau, *work, info)
        call("cusolverDnDormqr", solver, 0, 1, N, 3, N, qr, N, tau, solutions[2], N, *work, info)
        call("cublasDtrsm_v2", blas, 0, 1, 0, 0, N, 3, ONE, qr, N, solutions[2], N)
        call("cusolverDnDorgqr", solver, N, N, N, qr, N, tau, *work, info)
        for x in solutions:
            np.testing.assert_allclose(downloaded(x, 3 * N).reshape(3, N) @ a, b, atol=1e-12)
        np.testing.assert_allclose(downloaded(product, 3 * N), b.ravel(), atol=1e-12)
        q = downloaded(qr, N * N).reshape(N, N)
        np.testing.assert_allclose(q @ q.T, np.eye(N), atol=1e-12)
        call("cusolverDnDestroy", solver)
        call("cudaDeviceReset")
