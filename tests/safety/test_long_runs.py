"""Memory stays flat over long runs, and sizes past 32 bits work."""

import numpy as np
import pytest

from clublas.device.selection import is_cpu
from support.libraries import clublas, device
from support.programs import succeed

SOAKS = [("mixed", 100_000), ("queued", 10_000), ("cycle", 10_000), ("on_new_thread", 10_000)]


@pytest.mark.parametrize(
    ("case", "rounds"), [("mixed", 500), *(pytest.param(*s, marks=pytest.mark.soak) for s in SOAKS)]
)
def test_memory_stays_flat(program, case, rounds):
    meter = program("buffer_meter.c", "-shared", "-fPIC", mode=None)
    done = succeed(program("soak.c"), case, rounds, env={"LD_PRELOAD": meter}, timeout=3600)
    host, buffers, final_host, final_buffers = map(int, done.stdout.split())
    print(f"{case}: host {host} to {final_host} bytes, device {buffers} to {final_buffers}")
    assert final_host < 1.05 * host
    assert final_buffers < 1.05 * buffers


def test_huge_matrix():
    """C = U V^T has more than 2^31 elements. Every number is a small integer, so the results are exact."""
    n, depth = 46400, 8
    if is_cpu(device()) or device().max_mem_alloc_size < 4 * n * n:
        pytest.skip("needs a GPU that can allocate 9 GB")
    call, random, one, zero = clublas("device"), np.random.default_rng(0), np.float32(1), np.float32(0)
    pointers = [np.zeros((), np.int64) for _ in range(5)]
    c, du, dv, dx, dy = pointers

    def fetch(count, address, step=1):
        values = np.full(count, np.nan, np.float32)
        assert call("get_vector", count, 4, address, step, values, 1) == 0
        return values

    def require_product(left, right):
        for column in (0, 2**31 // n, n - 1):
            assert np.array_equal(fetch(n, c + 4 * n * column), left.T @ right[:, column])
        assert np.array_equal(fetch(n, c + 4 * (n - 1), n), right.T @ left[:, -1])
        assert call("sgemv", "N", n, n, one, c, n, dx, 1, zero, dy, 1) == 0
        assert np.array_equal(fetch(n, dy), left.T @ (right @ x))
        assert call("sgemv", "T", n, n, one, c, n, dx, 1, zero, dy, 1) == 0
        assert np.array_equal(fetch(n, dy), right.T @ (left @ x))

    u, v, (x,) = (random.integers(-2, 3, (rows, n)).astype(np.float64) for rows in (depth, depth, 1))
    try:
        assert call("alloc", n, 4 * n, c) == 0
        for pointer, values in ((du, u), (dv, v), (dx, x), (dy, x)):
            assert call("alloc", values.size, 4, pointer) == 0
            assert call("set_vector", values.size, 4, values.astype(np.float32), 1, pointer, 1) == 0
        assert call("sgemm", "N", "T", n, n, depth, one, du, n, dv, n, zero, c, n) == 0
        require_product(u, v)
        assert call("sger", n, n, one, dx, 1, dx, 1, c, n) == 0
        require_product(np.vstack([u, x]), np.vstack([v, x]))
    finally:
        for pointer in pointers:
            call("free", pointer)
