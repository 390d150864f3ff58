"""Batches whose members come as lists of pointers: anywhere, in any order, and inputs more than once."""

from itertools import product
from unittest import mock

import numpy as np
import pytest

from clublas.api import foresight
from clublas.api.cuda import batches
from clublas.launchers import pointers
from clublas.launchers.matrices import MOST_BUFFERS
from clublas.precision import PRECISIONS
from support.batches import OPS, Batch, combined, launched, numbers, solved, stored_for, triangles
from support.cases import Maker
from support.cuda import TO_DEVICE, call, downloaded, made, new_handle, status, uploaded
from support.factor import everywhere, poison
from support.handles import Allocations, Listed, cublas
from support.libraries import kinds, on_host, running_as, stop_mapping_host

MAPPING_ERROR, NOT_READY, ILLEGAL_ADDRESS = 11, 600, 700
UNMAPPED = {"mapped": False}  # so kernels reach only the buffers that they are given
OWN = kinds()[0] if "cpu" in kinds() else kinds()[-1]


def anywhere(make, values, is_input=False, padding=1):
    """A list of some shape, in some kinds of memory."""
    count = len(values)
    orders = [range(count), range(count)[::-1], *[make.rng.permutation(count)] * 3]
    order = make.pick(*orders, *[[0] * count, make.rng.integers(2, size=count)] * is_input)
    homes = make.pick([0] * count, [0] * count, [*range(count)], make.rng.integers(2, size=count).tolist())
    spaces = make.pick(*[("device",)] * 3, ("managed",), ("device", "pinned", "managed"))
    return Listed(Batch(values, padding, order=order), homes, spaces, make.pick("device", "managed", "pinned"))


def multiply(make, trans, sizes, alpha, beta, count, place, on_device=False):
    m, n, k = sizes
    a = place(numbers(make, count, *stored_for(trans[0], m, k), factor=alpha), True)
    b = place(numbers(make, count, *stored_for(trans[1], k, n), factor=alpha), True)
    c = place(numbers(make, count, m, n, factor=beta), False)
    arguments = *trans, *sizes, make.dtype(alpha), a, a.batch.ld, b, b.batch.ld, make.dtype(beta), c, c.batch.ld, count
    assert cublas(make.p + "gemmBatched", *arguments, on_device=on_device) == 0
    sums = OPS[trans[0]](a.batch.exact) @ OPS[trans[1]](b.batch.exact)
    c.batch.assert_holds(combined(alpha, sums, beta, c.batch.exact), arguments)


@pytest.mark.parametrize("transfer", [{}, UNMAPPED], ids=["by address", "unmapped"])
@everywhere((OWN, "z"))
def test_gemm(kind, p, transfer):
    make = Maker(p, 1)
    with running_as(kind, transfer=transfer):
        for on_device, sizes, _ in product((False, True), ((3, 5, 7), (261, 9, 5), (4, 4, 0)), range(8)):
            scalars, count = (make.scalar(), make.scalar()), make.pick(2, 3, 7)
            multiply(make, "NC", sizes, *scalars, count, lambda *given: anywhere(make, *given), on_device)


@everywhere((kinds()[-1], "z"))
def test_gemv(kind, p):
    make, m, n, count = Maker(p, 2), 9, 6, 5
    with running_as(kind):
        for on_device, trans, *steps in product((False, True), "NC", (1, -2), (3, -1)):
            alpha, beta = make.scalar(), make.scalar()
            a = anywhere(make, numbers(make, count, *stored_for(trans, m, n), factor=alpha), True)
            x = anywhere(make, numbers(make, count, 1, n, factor=alpha), True, abs(steps[0]) - 1)
            y = anywhere(make, numbers(make, count, 1, m, factor=beta), False, abs(steps[1]) - 1)
            arguments = trans, *stored_for(trans, m, n), alpha, a, a.batch.ld, x, steps[0], beta, y, steps[1], count
            assert cublas(p + "gemvBatched", *arguments, on_device=on_device) == 0
            sums = x.batch.exact[..., :: np.sign(steps[0])] @ OPS["T"](OPS[trans](a.batch.exact))
            y.batch.assert_holds(combined(alpha, sums[..., :: np.sign(steps[1])], beta, y.batch.exact), arguments)


@everywhere((OWN, "z"))
def test_trsm(kind, p):
    make, count = Maker(p, 3), 3
    with running_as(kind):
        for on_device, order, width in product((False, True), (5, 32, 133), (1, 11)):
            side, uplo, trans, diag = options = [make.pick(*letters) for letters in ("LR", "LU", "NTC", "NU")]
            flip, alpha = OPS["N" if side == "L" else "T"], make.dtype(1) if width == 1 else make.scalar()
            stored, meant = triangles(make, count, order, uplo, diag, alpha)
            a, b = anywhere(make, stored), anywhere(make, flip(numbers(make, count, order, width, factor=alpha)))
            arguments = *options, *b.batch.places.shape[1:], alpha, a, a.batch.ld, b, b.batch.ld, count
            assert cublas(p + "trsmBatched", *arguments, on_device=on_device) == 0
            x = flip(solved(flip(OPS[trans](meant)), flip(b.batch.exact)))
            b.batch.assert_holds(combined(alpha, x, 0, None), arguments)


@pytest.mark.parametrize("room", [1 << 20, 2048, 512], ids=["all at once", "in parts", "one by one"])
def test_lu_keeps_each_members_pivots_and_info(room):
    make, n, count = Maker("z", 4), 5, 11
    values = (make.numbers(count, n, n) / n + 2 * np.eye(n))[:, make.rng.permutation(n)]
    values[::2] = values[::2, ::-1]
    inverses = np.linalg.inv(values)
    values[7, :, 3], inverses[7] = 0, np.nan
    a = Listed(Batch(values, order=make.rng.permutation(count)), [0, 1] * 5 + [2])
    pivots, info = poison(count * n, np.int32), poison(count, np.int32)
    with running_as(OWN) as stream:
        stream.device.memory.workspace = room
        assert cublas("zgetrfBatched", n, a, a.batch.ld, pivots, info, count) == 0
        assert info.tolist() == [4 * (member == 7) for member in range(count)]
        a.batch.before[:], info[:] = a.batch.cells, -1
        b, c = anywhere(make, make.numbers(count, n, 2)), anywhere(make, numbers(make, count, n, n, factor=0))
        head = a, a.batch.ld, pivots
        assert cublas("zgetrsBatched", "N", n, 2, *head, b, b.batch.ld, on_host([9], np.int32), count) == 0
        assert cublas("zgetriBatched", n, *head, c, c.batch.ld, info, count) == 0
    assert info.tolist() == [4 * (member == 7) for member in range(count)]
    for output, wanted in (b.batch, inverses @ b.batch.exact), (c.batch, inverses):
        output.cells[output.places[7]] = output.before[output.places[7]]
        output.assert_holds(wanted)


@pytest.mark.parametrize("room", [1 << 20, 2048], ids=["all at once", "in parts"])
@pytest.mark.parametrize("homes", [[0] * 11, [0, 1] * 5 + [2]], ids=["even", "scattered"])
def test_inverses_leave_their_inputs_alone(room, homes):
    make, n, count = Maker("z", 7), 5, 11
    values = (make.numbers(count, n, n) / n + 2 * np.eye(n))[:, make.rng.permutation(n)]
    inverses = np.linalg.inv(values)
    values[7, :, 3], inverses[7] = 0, np.nan
    a, c, info = Batch(values), Batch(numbers(make, count, n, n, factor=0), 2), poison(count, np.int32)
    with running_as(OWN) as stream:
        stream.device.memory.workspace = room
        assert cublas("zmatinvBatched", n, Listed(a, homes), a.ld, Listed(c, homes), c.ld, info, count) == 0
    assert info.tolist() == [4 * (member == 7) for member in range(count)]
    assert a.cells.tobytes() == a.before.tobytes()
    c.cells[c.places[7]] = c.before[c.places[7]]
    c.assert_holds(inverses)


def test_groups_have_their_own_sizes_and_scalars():
    make, counts, alphas, betas = Maker("d", 8), [2, 0, 3], [2, 9, -1], [0, 9, 3]
    sizes = [(3, 5, 7), (1, 1, 1), (40, 9, 2)]
    a, b, c = (
        [Batch(make.numbers(count or 1, size[rows], size[cols])) for count, size in zip(counts, sizes, strict=True)]
        for rows, cols in ((2, 0), (2, 1), (0, 1))
    )

    def integers(values):
        return on_host(values, np.int32)

    with running_as(OWN):
        allocations = Allocations()
        first, second, third = (
            (
                np.concatenate([allocations.batch(it) + 8 * it.starts[:n] for it, n in zip(each, counts, strict=True)]),
                integers([it.ld for it in each]),
            )
            for each in (a, b, c)
        )
        shapes = map(integers, ([1] * 3, [0] * 3, *zip(*sizes, strict=True)))
        arguments = *shapes, on_host(alphas, float), *first, *second, on_host(betas, float), *third, 3, integers(counts)
        assert cublas("dgemmGroupedBatched", *arguments) == 0
        allocations.free()
    for group in 0, 2:
        c[group].assert_holds(alphas[group] * OPS["T"](a[group].exact) @ b[group].exact + betas[group] * c[group].exact)
    assert c[1].cells.tobytes() == c[1].before.tobytes()


@pytest.mark.parametrize(
    ("order", "homes", "room", "copies", "products"),
    [
        (range(70), [0] * 70, 1 << 20, 0, 1),
        (range(70)[::-1], [0] * 70, 1 << 20, 0, 1),
        ([1, 0, *range(2, 70)], [0] * 70, 1 << 20, 3, 1),
        (range(70), [*range(70)], 1 << 20, 3 * (1 + 70 // MOST_BUFFERS), 1),
        (range(70), [0, 1] * 35, 40 * 3 * 16 * 16, 3 * 2, 2),
        (range(70), [0, 1] * 35, 3 * 16 * 16, 0, 70),
    ],
    ids=["even", "falling", "uneven", "many allocations", "in parts", "one by one"],
)
def test_launches_where_lists_are_read_back(order, homes, room, copies, products, monkeypatch):
    monkeypatch.setattr(pointers, "MOST_AS_ARGUMENTS", 0)
    with running_as(kinds()[-1], transfer=UNMAPPED) as stream, launched(stream) as names:
        stream.device.memory.workspace = room
        multiply(Maker("z", 5), "NN", (4, 4, 4), 2, 0, 70, lambda values, _: Listed(Batch(values, order=order), homes))
    assert (names.count("members_copy"), sum("gemm" in name for name in names)) == (copies, products)


@pytest.fixture
def no_host_memory():
    """Other tests leave some, beside which a device that cannot reach it reads lists back."""
    call("cudaDeviceReset")


@pytest.mark.parametrize("allocations", [1, 25, 70])
@everywhere((kinds()[-1], "d"), ("gpu", "c"))
def test_members_are_gathered_from_buffers_that_are_arguments(kind, p, allocations, no_host_memory):
    make = Maker(p, 9)

    def scattered(values, _):
        homes = [member % allocations for member in range(len(values))]
        return Listed(Batch(values, 1, order=make.rng.permutation(len(values))), homes)

    with running_as(kind, transfer=UNMAPPED) as stream:
        with launched(stream) as names:
            multiply(make, "NC", (5, 7, 3), 2, 3, 70, scattered)
        with mock.patch.object(batches, "run", side_effect=batches.run) as planned:
            for order in range(9, 17):
                multiply(make, "TN", (order, 10, 25 - order), 3, 2, 70, scattered)
    assert names.count("gather") == 4 * -(-(3 * allocations + 3) // MOST_BUFFERS) and "members_copy" not in names
    assert planned.call_count < 4


def test_lists_outlast_a_fall_back(no_host_memory):
    with running_as(OWN) as stream:
        for seed in range(2):
            multiply(Maker("d", seed), "NN", (4, 4, 4), 2, 1, 3, lambda values, _: Listed(Batch(values), [0, 1, 0]))
            stop_mapping_host(stream)


def test_foreseeing_kernels_leaves_a_stray_member_to_the_programs_wait(monkeypatch, capfd, no_host_memory):
    one = np.ones(1)
    with running_as(OWN) as stream, new_handle() as handle:
        monkeypatch.setattr(stream.device.kernels.compiler, "expect", lambda recipes: None)
        a, c = uploaded(np.eye(4)), uploaded(np.eye(4))
        for member in a, 0:
            inputs, outputs = uploaded(np.array([member])), uploaded(np.array([c]))
            call("cublasDgemmBatched", handle, 0, 0, 4, 4, 4, one, inputs, 4, inputs, 4, one, outputs, 4, 1)
        foresight.expect(stream, PRECISIONS["s"])
        assert status("cudaDeviceSynchronize") == ILLEGAL_ADDRESS and "skipped member 0" in capfd.readouterr().err
        call("cudaDeviceReset")


def test_scattered_products_take_one_launch_and_are_replayed():
    make = Maker("d", 6)

    def scattered(values, _):
        return Listed(Batch(values, order=make.rng.permutation(len(values))), [*range(len(values))])

    with running_as(kinds()[-1]) as stream:
        if not stream.device.keeps_addresses:
            pytest.skip("this device gathers the members")
        multiply(make, "NN", (9, 9, 9), 2, 1, 5, scattered)
        with launched(stream) as names:
            multiply(make, "NN", (9, 9, 9), 2, 1, 5, scattered)
        with mock.patch.object(batches, "run", side_effect=batches.run) as planned:
            for order in range(9, 17):
                multiply(make, "NN", (order, 10, 25 - order), 3, 2, 5, scattered)
    assert len(names) == 1
    assert planned.call_count < 4


@pytest.mark.parametrize("routine", ["gemm", "trsm"])
@pytest.mark.parametrize(
    ("allocate", "transfer"), [(("cudaMalloc",), {}), (("cudaMallocManaged", 1), {}), (("cudaMalloc",), UNMAPPED)]
)
def test_a_stray_member_is_skipped_and_reported_at_the_next_wait(routine, allocate, transfer, capfd, no_host_memory):
    """As an input and as an output. Its neighbours are done, and nothing else is touched."""
    size, one, pageable = 4096, np.ones(1), np.zeros(16)
    with running_as(OWN, transfer=transfer) as stream, new_handle() as handle:
        if allocate[1:] and not stream.device.keeps_addresses:
            pytest.skip("beside managed memory, this device reads lists back")
        good, freed, a = made(allocate[0], size, *allocate[1:]), made("cudaMalloc", size), uploaded(2 * np.eye(4))
        call("cudaFree", freed)
        sound = good + 1024  # it comes first, since a kernel's first launch may be a wait
        strays = 0, -8, freed, pageable.ctypes.data, good + size - 120, good + 260
        for stray, is_output in (sound, 1), *product(strays, (0, 1)):
            call("cudaMemcpy", good, np.ones(size // 8), size, TO_DEVICE)
            inputs, outputs = [a, a, a], [good, good + 512, good + 128]
            (outputs if is_output else inputs)[1] = stray
            inputs, outputs = uploaded(np.array(inputs)), uploaded(np.array(outputs))
            if routine == "gemm":
                call("cublasDgemmBatched", handle, 0, 0, 4, 4, 4, one, inputs, 4, inputs, 4, one, outputs, 4, 3)
            else:
                call("cublasDtrsmBatched", handle, 0, 0, 0, 0, 4, 4, one, inputs, 4, outputs, 4, 3)
            if stray == sound:
                continue
            assert [status("cudaDeviceSynchronize") for _ in range(2)] == [ILLEGAL_ADDRESS, 0]
            assert "skipped member 1" in capfd.readouterr().err
            done = (1 + 4 * np.eye(4).ravel()).tolist() if routine == "gemm" else [0.5] * 16
            assert downloaded(good, size // 8).tolist() == 2 * done + [1] * (size // 8 - 32)
            assert not pageable.any()
        call("cudaDeviceReset")


@pytest.fixture
def reading_lists_back(monkeypatch):
    monkeypatch.setattr(pointers, "MOST_AS_ARGUMENTS", 0)
    with running_as(OWN, transfer=UNMAPPED):
        yield


@pytest.mark.parametrize("allocate", [("cudaMalloc",), ("cudaMallocManaged", 1)])
def test_a_stray_member_that_is_read_back_is_refused_before_any_is_written(allocate, capfd, reading_lists_back):
    size, function, flags = 4096, allocate[0], allocate[1:]
    good, freed, pageable = made(function, size, *flags), made("cudaMalloc", size), np.zeros(16)
    call("cudaFree", freed)
    c, one = Listed(Batch(np.ones((3, 4, 4))), [0, 0, 0]), np.float64(1)
    strays = {
        0: "is a null pointer",
        -8: "is not a device pointer",
        freed: "was freed already",
        pageable.ctypes.data: "is not a device pointer",
        good + size - 120: "check its sizes",
        good + 132: "not a whole number of elements",
    }
    for stray, cause in strays.items():
        a = np.array([good, stray, good])
        assert cublas("dgemmBatched", "N", "N", 4, 4, 4, one, a, 4, a, 4, one, c, c.batch.ld, 3) == MAPPING_ERROR
        line = capfd.readouterr().err
        assert "a member of a" in line and cause in line, line
    short = uploaded(np.full(512, good))
    for bad_list in 0, short + 4096 - 16:
        assert cublas("dgemmBatched", "N", "N", 4, 4, 4, one, short, 4, bad_list, 4, one, c, 5, 3) == MAPPING_ERROR
        assert "the list b" in capfd.readouterr().err
    assert c.batch.cells.tobytes() == c.batch.before.tobytes()
    call("cudaFree", short)
    call("cudaFree", good)


@pytest.mark.parametrize("query", ["cudaStreamQuery", "cudaEventQuery"])
@pytest.mark.parametrize("transfer", [{}, UNMAPPED])
def test_a_query_that_finds_the_work_done_reports_a_stray_member(query, transfer, capfd, no_host_memory):
    one = np.ones(1)
    with running_as(OWN, transfer=transfer), new_handle() as handle:
        a, c, event = uploaded(np.eye(4)), uploaded(np.eye(4)), made("cudaEventCreate")
        for last, wanted in (a, 0), (0, ILLEGAL_ADDRESS), (a, 0), (0, ILLEGAL_ADDRESS):
            inputs, outputs = uploaded(np.array([last])), uploaded(np.array([c]))
            call("cublasDgemmBatched", handle, 0, 0, 4, 4, 4, one, inputs, 4, inputs, 4, one, outputs, 4, 1)
            call("cudaEventRecord", event, 0)
            while (outcome := status(query, event if query == "cudaEventQuery" else 0)) == NOT_READY:
                pass
            assert outcome == wanted and ("skipped member 0" in capfd.readouterr().err) == bool(wanted)
        assert downloaded(c, 16).tolist() == (3 * np.eye(4)).ravel().tolist()
        call("cudaDeviceReset")
