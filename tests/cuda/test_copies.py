"""Random copies and fills between every kind of memory, beside a model in NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from support.cuda import DEFAULT, call, downloaded, host_memory, library, made, new_handle, uploaded
from support.libraries import Library, device, kinds, running_as
from support.programs import ROOT, build, flags, succeed

SIZE = 1 << 16


@pytest.mark.parametrize("small", [SIZE, 1000], ids=["through pinned blocks", "as large ones go"])
@pytest.mark.parametrize("kind", kinds()[:2])
def test_against_a_model(kind, small):
    rng = np.random.default_rng(3)
    models = rng.integers(256, size=(6, SIZE), dtype=np.uint8)
    with running_as(kind, transfer={"small": small}):
        pinned, managed = (
            host_memory("cudaMallocHost", SIZE, dtype="u1"),
            host_memory("cudaMallocManaged", SIZE, 1, dtype="u1"),
        )
        hosts = [pinned, managed, models[4].copy(), models[5].copy()]
        pinned[:], managed[:] = models[2:4]
        call("cudaHostRegister", hosts[2], SIZE, 0)
        starts, stream = [*map(uploaded, models[:2]), *(host.ctypes.data for host in hosts)], made("cudaStreamCreate")
        for _ in range(600):
            to, source = rng.choice(6, 2, replace=False, p=[0.3, 0.3, 0.1, 0.1, 0.1, 0.1])
            unit, height, is_async = rng.choice([1, 4, 8, 16]), rng.choice([1, 1, 2, 9]), rng.integers(2)
            width = unit * rng.integers(1, 200)
            (at, pitch), (source_at, source_pitch) = unit * rng.integers(0, 3, (2, 2)) * [500, 7] + [0, width]
            lines = as_strided(models[to, at:], (height, width), (pitch, 1))
            ending, tail = "Async" * is_async, [stream] * is_async
            if to < 5 and rng.random() < 0.2:
                lines[:] = (value := rng.integers(-300, 300)) % 256
                call(f"cudaMemset2D{ending}", starts[to] + at, pitch, value, width, height, *tail)
            else:
                lines[:] = as_strided(models[source, source_at:], (height, width), (source_pitch, 1))
                ends = starts[to] + at, pitch, starts[source] + source_at, source_pitch
                call(f"cudaMemcpy2D{ending}", *ends, width, height, DEFAULT, *tail)
        call("cudaDeviceSynchronize")
        assert np.array_equal([*(downloaded(start, SIZE, np.uint8) for start in starts[:2]), *hosts], models)
        call("cudaDeviceReset")


def test_the_legacy_names_take_the_same_memory():
    legacy = Library(library()._name, "cublas_{}_")
    with running_as(kinds()[0]):
        x, managed, back = np.int64(uploaded(np.arange(4.0))), host_memory("cudaMallocManaged", 4, 1), np.zeros(4)
        y = np.int64(managed.ctypes.data)
        assert legacy("set_vector", 4, 8, np.ones(4), 1, y, 1) == 0
        assert legacy("daxpy", 4, np.float64(2), x, 1, y, -1) == 0
        assert legacy("ddot", 4, x, 1, y, 1, result=np.float64) == 14
        assert legacy("get_vector", 4, 8, y, 1, back, 1) == legacy("free", x) == 0
        assert back.tolist() == managed.tolist() == [7, 5, 3, 1]
        call("cudaFree", y)


def test_one_float_in_managed_memory():
    with running_as(kinds()[0]), new_handle() as handle:
        x = host_memory("cudaMallocManaged", 1, 1, dtype="f4")
        x[0] = 3
        call("cublasSscal_v2", handle, 1, np.array([2], "f4"), x, 1)
        call("cudaDeviceSynchronize")
        assert x[0] == 6
        call("cudaFree", x)


def test_an_operand_in_managed_memory_gets_the_room_that_was_kept_for_reuse():
    limit = 1 << 22
    with running_as(kinds()[0], limit), new_handle() as handle:
        call("cudaFree", made("cudaMalloc", limit // 16))
        x = host_memory("cudaMallocManaged", limit // 8 * 31 // 32, 1)
        x[:] = 3
        call("cublasDscal_v2", handle, len(x), np.array([2.0]), x, 1)
        assert (x == 6).all()
        call("cudaFree", x)


@pytest.mark.skipif("Portable" not in device().platform.name, reason="only PoCL can be given two devices")
@pytest.mark.parametrize("rank", [0, 1])
def test_two_devices(rank, tmp_path):
    program = build(ROOT / "tests/cuda/two_devices.c", tmp_path, *flags("--mode", "cuda"))
    done = succeed(program, env={"POCL_DEVICES": "pthread pthread", "OMPI_COMM_WORLD_LOCAL_RANK": rank})
    assert done.stdout.split("\n") == [
        f"2 devices, on {rank}",
        "another thread is on 0",
        "sums 12 30",
        "refused 11",
        "after reset 1 0",
        "",
    ]


def test_memory_that_the_program_has_never_had_is_zero():
    """NVIDIA's samples print a triangle that they never wrote."""
    with running_as(kinds()[0]):
        for count in 4, 100, 8000:
            litter = [np.full(count + extra, np.nan) for extra in range(0, 400, 8)]
            del litter
            assert not downloaded(made("cudaMalloc", 8 * count), count).any()
