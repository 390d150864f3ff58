"""Operands larger than the device's memory stream through it, and scratch stays within its bound."""

import numpy as np
import pyopencl as cl
import pytest

from clublas.plans.symbolic import value_of
from support.cases import LEVEL_3, Maker, assert_agrees, case, families
from support.libraries import DeviceMode, clublas, kinds, plans_made, reference, running_as

SMALL_CHUNKS = {"threads": 3, "chunk": 4096, "small": 4096}


def operand_bytes(arguments):
    return sum(argument.nbytes for argument in arguments if isinstance(argument, np.ndarray))


@pytest.mark.parametrize(("p", "family"), [(p, f) for p in "sdcz" for f in families(p) if f in LEVEL_3])
def test_level_3_streams_under_a_tenth_of_its_operands(p, family):
    for seed in range(5):
        name, arguments, _ = case(Maker(p, seed, smallest=200), family)
        limit = operand_bytes(arguments) // 10
        with running_as(kinds()[0], limit, transfer=SMALL_CHUNKS) as stream:
            assert_agrees(clublas("thunking"), reference(), name, arguments)
            assert stream.device.memory.used <= limit


@pytest.mark.parametrize("family", ["trsm", "symm"])
def test_buffers_of_earlier_tiles_are_let_go(family, monkeypatch):
    live, peak = [0], [0]

    class Counted(cl.Buffer):
        def __init__(self, context, flags, size=0, hostbuf=None):
            super().__init__(context, flags, size, hostbuf)
            self.counted = 0 if flags & cl.mem_flags.ALLOC_HOST_PTR else size
            live[0] += self.counted
            peak[0] = max(peak[0], live[0])

        def __del__(self):
            live[0] -= self.counted

    monkeypatch.setattr(cl, "Buffer", Counted)
    make, n, limit = Maker("d", 0), 700, 1 << 20
    one, a, b = np.float64(1), make.matrix(n, n, uplo="L", kind="t"), make.matrix(n, n)
    arguments = (
        [*"LLNN", n, n, one, *a, *b] if family == "trsm" else [*"LL", n, n, one, *a, *b, one, *make.matrix(n, n)]
    )
    with running_as(kinds()[0], limit):
        assert_agrees(clublas("thunking"), reference(), "d" + family, arguments)
    assert limit / 2 < peak[0] <= limit


def test_thin_operands_need_no_more_than_their_size():
    make, m = Maker("d", 0), 100_000
    x, y, one = make.numbers(1), make.numbers(m), np.float64(1)
    with running_as(kinds()[0], 2 << 20):
        assert_agrees(clublas("thunking"), reference(), "dgemv", ["N", m, 1, one, make.numbers(m), m, x, 1, one, y, 1])
        assert clublas("thunking")("dnrm2", 10**6, np.ones(1), 0, result=np.float64) == 1000


@pytest.mark.parametrize(("small", "expected"), [(0, [1.5, 2]), (1 << 22, [2, 3])])
def test_only_what_is_read_and_written_is_moved(small, expected):
    """A small triangle travels in its square, as one command."""
    n, moved = 256, []
    a, c = np.ones(n * n), np.ones(n * n)
    with running_as(kinds()[0], 1 << 30, transfer=SMALL_CHUNKS | {"small": small}), plans_made() as plans:
        for beta in np.array([0.0, 1.0]):
            clublas("thunking")("dsyrk", "L", "N", n, n, np.float64(1), a, n, beta, c, n)
            moved.append(value_of(plans[-1].bytes_moved) / a.nbytes)
    assert moved == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("family", [family for family in families("c") if family.endswith(("mv", "sv", "hemm"))])
@pytest.mark.parametrize("kind", kinds())
def test_a_matrix_too_large_for_the_workspace_is_cut_up(kind, family):
    small_solves = {"order": 64}
    with running_as(kind, solve=small_solves) as stream:
        stream.device.memory.workspace = 4096
        for seed in range(5):
            assert_agrees(DeviceMode(0), reference(), *case(Maker("c", seed, smallest=100), family))
        assert stream.workspace.size <= 3 * 4096


@pytest.mark.parametrize("size", [1, 8, 12, 16])
def test_threaded_transfers_of_sub_matrices(size):
    blas, pointer, rng = clublas("device"), np.zeros((), np.int64), np.random.default_rng(size)
    with running_as(kinds()[0], transfer=SMALL_CHUNKS):
        for rows, cols, ld_host, ld_device in ((700, 90, 703, 701), (9000, 2, 9000, 9000), (1, 5000, 3, 2)):
            whole = rng.integers(0, 256, (cols, ld_device, size), np.uint8)
            part = rng.integers(0, 256, (cols, ld_host, size), np.uint8)
            back, again = np.zeros_like(whole), np.zeros_like(part)
            assert blas("alloc", whole.size, 1, pointer) == 0
            assert blas("set_vector", whole.size, 1, whole, 1, pointer, 1) == 0
            assert blas("set_matrix", rows, cols, size, part, ld_host, pointer, ld_device) == 0
            assert blas("get_vector", whole.size, 1, pointer, 1, back, 1) == 0
            assert blas("get_matrix", rows, cols, size, pointer, ld_device, again, ld_host) == 0
            assert blas("free", pointer) == 0
            whole[:, :rows], part[:, rows:] = part[:, :rows], 0
            assert (back == whole).all()
            assert (again == part).all()


@pytest.mark.parametrize("size", [1, 8])
def test_a_block_that_ends_where_its_allocation_does(size):
    blas, pointer = clublas("device"), np.zeros((), np.int64)
    block, back = np.arange(8 * 256 * size).astype(np.uint8), np.zeros(8 * 256 * size, np.uint8)
    assert blas("alloc", 256 * 256, size, pointer) == 0
    assert blas("set_matrix", 8, 256, size, block, 8, pointer + 248 * size, 256) == 0
    assert blas("get_matrix", 8, 256, size, pointer + 248 * size, 256, back, 8) == 0
    assert blas("free", pointer) == 0
    assert (back == block).all()


@pytest.mark.parametrize("small", [0, 1 << 20])
def test_the_diagonal_of_a_matrix_that_fills_its_buffer(small):
    """No list kernel takes elements of 32 bytes, so this is the driver's copy."""
    blas, pointer, n = clublas("device"), np.zeros((), np.int64), 256
    with running_as(kinds()[-1], transfer={"small": small}):
        assert blas("alloc", n * n, 32, pointer) == 0
        for seed in range(3):
            diagonal, whole = np.random.default_rng(seed).random((n, 4)), np.full((n * n, 4), np.nan)
            back = np.full_like(diagonal, np.nan)
            assert blas("set_vector", n, 32, diagonal, 1, pointer, n + 1) == 0
            assert blas("get_vector", n, 32, pointer, n + 1, back, 1) == 0
            assert blas("get_vector", n * n, 32, pointer, 1, whole, 1) == 0
            assert np.array_equal(back, diagonal) and np.array_equal(whole[:: n + 1], diagonal)
