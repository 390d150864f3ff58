"""The pool, and the addresses that allocations get."""

import numpy as np
import pyopencl as cl
import pytest

from clublas.memory.addresses import NARROW, WIDE, Addresses, Allocation
from support.libraries import clublas, kinds, plans_made, running_as

MB = 1_000_000


def allocated(count):
    pointer = np.zeros((), np.int64)
    assert clublas("device")("alloc", count, 8, pointer) == 0
    return pointer


def test_a_loop_of_alloc_and_free_makes_no_new_buffers(monkeypatch):
    blas = clublas("device")
    with running_as(kinds()[0]):
        blas("free", allocated(200_000))
        monkeypatch.delattr(cl, "Buffer")
        for count in range(190_000, 200_000, 500):
            assert blas("free", allocated(count)) == 0


def test_wide_addresses_wrap_around_live_allocations():
    with running_as(kinds()[0]) as stream:
        stream.device.addresses = Addresses(range(WIDE.start, WIDE.start + (20 << 20)))
        kept = [int(allocated(1000)) for _ in range(3)]
        for _ in range(50):
            start = allocated(100_000)
            assert all(start + 800_000 < other or other + 8000 < start for other in kept)
            assert clublas("device")("free", start) == 0


def test_a_replayed_call_catches_a_stale_pointer_whose_buffer_is_in_use_again(capfd):
    blas, two, values = clublas("device"), np.float64(2), np.ones(64)
    with running_as(kinds()[0]):
        stale = allocated(64)
        for _ in range(3):
            assert blas("set_vector", 64, 8, values, 1, stale, 1) == blas("dscal", 64, two, stale, 1) == 0
        assert blas("free", stale) == 0
        live = allocated(32)
        assert blas("set_vector", 32, 8, values, 1, live, 1) == 0
        assert blas("dscal", 64, two, stale, 1) == blas("set_vector", 64, 8, 3 * values, 1, stale, 1) == 11
        assert blas("dscal", 33, two, live, 1) == blas("get_error") == 11
        assert blas("get_vector", 32, 8, live, 1, values, 1) == 0
    assert (values == 1).all()
    assert ["freed" in line for line in capfd.readouterr().err.splitlines()] == [True, True, False]


def test_the_pool_gives_way_to_an_allocation_of_the_whole_limit():
    blas = clublas("device")
    with running_as(kinds()[0], 1 << 24) as stream:
        blas("free", allocated(1000))
        assert stream.device.memory.spare
        assert blas("free", allocated(1 << 21)) == 0


class Narrow(Addresses):
    def take(self, size):
        start = self.place_narrow(size)
        assert NARROW.start <= start <= NARROW.stop - size and not any(
            other.start < start + size and start < other.end for other in self.live
        )
        self.table.insert(Allocation(start, size, 0, 0, 0))
        return start


@pytest.mark.parametrize("scratch", [MB // 2, 30 * MB, 100 * MB, 400 * MB])
@pytest.mark.parametrize("kept", [4096, MB, 3 * MB])
def test_narrow_addresses_stay_in_one_piece(scratch, kept):
    addresses, freed = Narrow(), 0
    for _ in range(40):
        start = addresses.take(scratch)
        addresses.take(kept)
        assert not addresses.find(freed)
        addresses.retire(freed := start)
        addresses.table.discard(freed)
    assert addresses.take(1000 * MB)


def test_a_result_needs_no_room_under_the_limit():
    blas = clublas("device")
    with running_as("gpu", 1 << 16):
        x = allocated(1 << 13)
        assert blas("set_vector", 3, 8, np.array([1.0, 2, 3]), 1, x, 1) == 0
        assert blas("ddot", 3, x, 1, x, 1, result=np.float64) == 14


def test_rounding_up_leaves_a_device_its_capacity():
    with running_as(kinds()[0]) as stream:
        stream.device.memory.limit = 1 << 24
        assert all([allocated(129 * 129) for _ in range(121)])  # 126 would fill it


def test_a_full_table_of_pinned_blocks_makes_room_for_a_larger_one():
    blas, values = clublas("device"), np.arange(300_000.0)
    with running_as(kinds()[0], transfer={"small": 1 << 24}) as stream:
        for _ in stream.shared.blocks:
            stream.blocks.provide(256, stream.finish)
        assert all(block.size for block in stream.shared.blocks)
        x = allocated(values.size)
        with plans_made() as plans:
            for _ in range(3):
                back = np.full_like(values, np.nan)
                assert blas("set_vector", values.size, 8, values, 1, x, 1) == 0
                assert blas("get_vector", values.size, 8, x, 1, back, 1) == 0
                assert np.array_equal(back, values)
    assert len(plans) == 2
