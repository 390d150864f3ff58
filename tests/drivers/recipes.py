"""The kernels that a kind of GPU would get, found without one."""

import re
from functools import cache
from types import SimpleNamespace

import numpy as np

from clublas.device import probe
from clublas.device.kernels import Kernels
from clublas.launchers.pointers import Lists
from clublas.operations.blas import extensions, level3
from clublas.operations.lapack import batched_lu, batched_qr, cholesky, eigen, inverses, least_squares, lu, qr, svd
from clublas.precision import PRECISIONS
from clublas.view import HERMITIAN
from support.cases import Maker, case, families, gemm
from support.factor import Triangle, run
from support.libraries import DTYPES, DeviceMode, kernels_in, new_stream, running_on
from support.programs import ROOT

KERNEL_HEAD = re.compile(r"^\$:(\w+_)?signature\(|^kernel ", re.M)
INCLUDED = {"common", "gate", "gemm_common"}
TEMPLATES = {path.stem for path in ROOT.glob("kernels/*/*.fypp") if KERNEL_HEAD.search(path.read_text())} - INCLUDED


def factor(stream, p):
    a, info = np.zeros((200, 200), DTYPES[p]), np.zeros((), np.int32)
    run(stream, qr.geqrf, a, np.zeros(len(a), a.dtype))
    for is_lower in True, False:
        run(stream, cholesky.potrf, Triangle(a, is_lower), info)
    run(stream, cholesky.potrf, Triangle(a[:8, :8], True), info)
    for rows in 2000, 4000, 40_000:
        run(stream, lu.getrf, np.zeros((rows, 2), a.dtype), None, info)
        run(stream, qr.geqrf, np.zeros((rows, 2), a.dtype), np.zeros(2, a.dtype))
    run(stream, lu.getrf, np.zeros((20, 200), a.dtype), None, info)
    run(stream, level3.trsm, True, 1, Triangle(a, False), a)
    run(stream, lu.gesv, a, np.zeros(len(a), np.int32), a, info)
    for small in a[None, :8, :8], a[None]:
        run(stream, batched_lu.getrf, small, None, info)
        run(stream, batched_lu.getrs, "N", small, None, small)


def decompose(stream, p):
    info, real = np.zeros((), np.int32), DTYPES[p](0).real.dtype
    for n in 8, 70, 2100:
        a = np.zeros((n, n), DTYPES[p])
        heev = lambda a, *rest: eigen.heev(a.with_flags(HERMITIAN), *rest)  # noqa: E731
        run(stream, heev, Triangle(a, True), np.zeros(n, real), a if n < 2100 else None, info)
    for a in np.zeros((8, 8), DTYPES[p]), np.zeros((70, 70), DTYPES[p]):
        run(stream, svd.gesvd, a, np.zeros(len(a), real), a, a, info)
    run(stream, least_squares.gelsd, a, a, np.zeros(len(a), real), 0.5, info, info)
    run(stream, inverses.trtri, Triangle(a, True), info)
    run(stream, batched_qr.geqrf, np.zeros((2, 4, 4), DTYPES[p]), np.zeros((2, 4, 1), DTYPES[p]))


def extend(stream, p):
    for order in 2, 8, 32, 64:
        a = np.zeros((2, order, order), DTYPES[p])
        run(stream, level3.gemm, 1, a, a, 0, a)
        run(stream, extensions.trsm_batch, True, 1, Triangle(a, True), a)
    run(stream, lambda a, b: extensions.geam(1, a.T, 1, a, b), a, a)
    members = np.zeros(2, np.int64)
    for a in np.zeros((2, 2, 2), DTYPES[p]), np.zeros((2, 8, 8), DTYPES[p]), np.zeros((2, 200, 200), DTYPES[p]):
        run(stream, lambda a, it: level3.gemm_listed(Lists((it,) * 4, (0,) * 6), 1, a, a, 0, a), a, members)


@cache
def recipes(kind, p):
    """What the launchers ask for over a spread of calls, of which none runs."""
    stream, found = new_stream(kind), []
    device, blas = stream.device, DeviceMode(offset=0)

    def pretend(needed, likely=()):
        for recipe in needed:
            assert recipe.variables["threads"] <= (256 if kind == "gpu" else 1024), recipe.template
            found.append(recipe)
        return [SimpleNamespace(int_ptr=1)] * len(needed)

    def run_no_kernel(expansion, execute=stream.execute):
        if any(kernels_in(stream, expansion)):
            expansion.length = 0
        return execute(expansion)

    device.ptx = device.tuning["device"]["s"]["ptx"]
    device.is_pocl_cpu, device.units, device.argument_bytes = False, 132, 4352
    compiler = SimpleNamespace(build=pretend, finishes_at_load=False, is_cold=False)
    device.has_fp64, device.kernels, stream.execute = True, Kernels(compiler), run_no_kernel
    with running_on(stream, replays=False):
        make = Maker(p, 0)
        make.ld_multiple, entry = 4, device.tuning["gemm"][p]
        for tile in (tiles := entry["tiles"]):
            entry["tiles"] = [tile]
            blas(p + "gemm", *gemm(make, "N", "N", 64, 64, 4096, *make.numbers(2)))
            blas(p + "gemm", *gemm(make, "T", "T", 64, 64, 64, *make.numbers(2)))
        entry["tiles"] = tiles
        for family in families(p):
            for seed in range(4):
                name, arguments, result = case(Maker(p, seed), family)
                blas(name, *arguments, result=result or int)
        blas(p + "scal", 1 << 20, make.dtype(2), make.numbers(1 << 20), 1)
        factor(stream, p)
        decompose(stream, p)
        extend(stream, p)
        device.gemm_way = "modular"
        for trans, k in ("T", 33_000), ("N", 5):
            blas(p + "gemm", *gemm(make, trans, "N", 2, 2, k, *make.numbers(2)))
        precision, single = PRECISIONS[p], PRECISIONS["s"]
        rest = [
            device.kernel("rotations", precision.real, "map", operation="rotmg", threads=1),
            *(device.kernel("bytes", single, "map", unit="uint4", fills=fills) for fills in (True, False)),
            device.with_places(
                device.kernel("matvec_direct", precision, "matvec_direct"), (1 + precision.is_complex, 0)
            ),
            device.kernel("peak", precision.real, "map", tensor=device.has_fp64_mma),
            device.kernel("members_copy", precision, "matrix_copy", gathers=True, buffer_count=32),
            device.kernel("stored_copy", precision, "matrix_copy"),
            *(device.kernel("gather", precision, "matrix_copy", gathers=True, buffer_count=n) for n in (0, 32)),
            device.kernel("fetch", single, "map", words=precision.size // 4),
            device.kernel("write_back", single, "map", share=2048),
            device.kernel("locate", single, "map", threads=1),
        ]
        device.kernels.build([kernel.int_ptr for kernel in rest])
    return found + ([probe.recipe_for(device.ptx)] if device.ptx else [])
