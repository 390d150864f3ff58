"""cublasXt, on arrays that are small or large, and on the host, on the device or on both."""

from itertools import product

import numpy as np
import pytest

from support.batches import OPS, Batch, numbers, triangles
from support.cases import Maker
from support.cuda import LETTERS, call, host_memory, made, new_handle, uploaded
from support.handles import Allocations
from support.libraries import kinds, running_as

PLACES = {"host": (), "device": "abc", "output on the device": "c", "input on the device": "a"}


def xt(name, on_device, *arguments):
    """Those of the Batches that are in `on_device` go there."""
    allocations, handle = Allocations(), made("cublasXtCreate")
    places = {batch: allocations.batch(batch) for batch in dict.fromkeys(on_device)}

    def word(argument):
        if isinstance(argument, Batch):
            return places.get(argument, argument.cells)
        return np.array([argument]) if isinstance(argument, float) else LETTERS.get(argument, argument)

    call("cublasXtDeviceSelect", handle, 1, np.zeros(1, np.int32))
    call(f"cublasXtD{name}", handle, *map(word, arguments))
    allocations.free()
    call("cublasXtDestroy", handle)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("n", "limit"), [(5, None), (260, None), (260, 4 << 20)], ids=["small", "large", "streamed"])
def test_products(n, limit, place):
    make, width = Maker("d", 1), 7

    def run(name, wanted, *arguments, **operands):
        xt(name, [operands[letter] for letter in PLACES[place]], *arguments)
        operands["c"].assert_holds(wanted, name)

    with running_as(kinds()[0], limit):
        for uplo, is_in_place in product("LU", (False, True)):
            stored, meant = triangles(make, 1, n, uplo)
            a, b = Batch(stored), Batch(make.numbers(1, n, width))
            c = b if is_in_place else Batch(numbers(make, 1, n, width, factor=0), 2)
            arguments = "L", uplo, "N", "N", n, width, 2.0, a, a.ld, b, b.ld, c, c.ld
            run("trmm", 2 * meant @ b.exact, *arguments, a=a, b=b, c=c)

            whole, packed = meant + OPS["T"](meant) - meant * np.eye(n), stored[0].T[~np.isnan(stored[0].T)]
            a, b, c = Batch(packed[None, :, None]), Batch(make.numbers(1, width, n)), Batch(make.numbers(1, width, n))
            arguments = "R", uplo, width, n, 2.0, a, b, b.ld, 3.0, c, c.ld
            run("spmm", 2 * b.exact @ whole + 3 * c.exact, *arguments, a=a, b=b, c=c)

            a, c = Batch(make.numbers(1, width, n)), Batch(stored)
            arguments = uplo, "T", n, width, 2.0, a, a.ld, b, b.ld, 3.0, c, c.ld
            run("syrkx", 2 * OPS["T"](a.exact) @ b.exact + 3 * c.exact, *arguments, a=a, b=b, c=c)


def test_it_follows_a_handles_work_and_waits_for_its_own():
    one, two = np.ones(1), np.full(1, 2.0)
    with running_as(kinds()[0], 1 << 28, transfer={"in_place": 0}), new_handle() as handle:
        c, other = host_memory("cudaMallocManaged", 1, 1), made("cublasXtCreate")
        c[0], a = 1, uploaded(one)
        for round in range(1, 4):
            call("cublasDgemm_v2_64", handle, 0, 0, 1, 1, 1, one, a, 1, a, 1, two, c, 1)
            call("cublasXtDgemm", other, 0, 0, 1, 1, 1, one, one, 1, one, 1, two, c, 1)
            assert c[0] == 2 * 4**round - 1
        call("cublasXtDestroy", other)
        call("cudaDeviceReset")
