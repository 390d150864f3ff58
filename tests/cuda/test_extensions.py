"""What cuBLAS has beyond the BLAS, on a handle in both pointer modes."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from support.batches import OPS, Batch, combined, launched, numbers, solved, stored_for, triangles
from support.cases import Maker
from support.factor import everywhere
from support.handles import cublas
from support.libraries import kinds, new_stream, on_host, running_as, running_on

INVALID_VALUE, MAPPING_ERROR, NOT_SUPPORTED = 7, 11, 15
OWN, GPU = kinds()[0] if "cpu" in kinds() else kinds()[-1], kinds()[-1]


def scalar_pairs(make):
    return [make.numbers(2), *(map(make.dtype, pair) for pair in ((0, 1), (0, -2), (3, 0), (0, 0)))]


def matrix(make, trans, m, n, factor=1, count=1, **layout):
    return Batch(numbers(make, count, *stored_for(trans, m, n), factor=factor), **layout)


def vectors(make, n, step, factor=1, count=1, **layout):
    """And the order in which a routine takes their elements."""
    return Batch(numbers(make, count, 1, n, factor=factor), abs(step) - 1, **layout), slice(None, None, np.sign(step))


@everywhere((GPU, "z"))
def test_geam(kind, p):
    make = Maker(p, 1)
    with running_as(kind):
        for on_device, trans in (False, "NN"), (False, "CN"), (True, "NT"), (True, "TC"):
            for (m, n), (alpha, beta) in product(((1, 1), (3, 400), (300, 33)), map(tuple, scalar_pairs(make))):
                a, b = matrix(make, trans[0], m, n, alpha), matrix(make, trans[1], m, n, beta, padding=2)
                c = matrix(make, "N", m, n, 0, padding=3)
                arguments = *trans, m, n, alpha, a, a.ld, beta, b, b.ld, c, c.ld
                assert cublas(p + "geam", *arguments, on_device=on_device) == 0
                c.assert_holds(combined(alpha, OPS[trans[0]](a.exact), beta, OPS[trans[1]](b.exact)), arguments)


@pytest.mark.parametrize("checks", [False, True])
def test_in_place(checks):
    make, n, two = Maker("z", 2), 40, np.complex128(2)
    square = partial(matrix, make, "N", n, n)
    stream = new_stream(GPU)
    stream.device.checks = checks
    with running_on(stream, replays=not checks):
        a, b = square(), square()
        assert cublas("zgeam", "C", "N", n, n, two, a, a.ld, two, b, b.ld, b, b.ld) == 0
        b.assert_holds(2 * OPS["C"](a.exact) + 2 * b.exact)
        assert cublas("zgeam", "N", "N", n, n, two, a, a.ld, two, a, a.ld, a, a.ld) == 0
        a.assert_holds(4 * a.exact)
        a, (x, _) = square(), vectors(make, n, 1)
        assert cublas("zdgmm", "R", n, n, a, a.ld, x, 1, a, a.ld) == 0
        a.assert_holds(a.exact * x.exact)
        a, b = square(), square()
        assert cublas("zgeam", "T", "N", n, n, two, a, a.ld, two, b, b.ld, a, a.ld) == INVALID_VALUE
        refusal = MAPPING_ERROR if checks else INVALID_VALUE
        assert cublas("zgeam", "N", "N", n, n, two, a, a.ld, two, b, b.ld, b, b.ld - 1) == refusal
        assert a.cells.tobytes() + b.cells.tobytes() == a.before.tobytes() + b.before.tobytes()


def test_geam_as_a_copy_keeps_every_bit():
    values = np.array([[[complex(-0.0, np.inf), complex(0.0, -0.0), complex(5e-324, -np.inf)]]])
    a, c = Batch(values), Batch(np.ones((1, 3, 1), complex))
    with running_as(GPU):
        assert cublas("zgeam", "T", "N", 3, 1, np.complex128(1), a, a.ld, np.complex128(0), 0, 3, c, c.ld) == 0
    assert c.cells[:3].tobytes() == values.tobytes()


@everywhere((GPU, "z"))
def test_dgmm(kind, p):
    make = Maker(p, 3)
    with running_as(kind):
        for side, (m, n), step in product("LR", ((1, 5), (5, 1), (270, 37)), (1, -3, 0)):
            a, c = matrix(make, "N", m, n), matrix(make, "N", m, n, 0, padding=0)
            x, order = vectors(make, (m if side == "L" else n) if step else 1, step or 1)
            assert cublas(p + "dgmm", side, m, n, a, a.ld, x, step, c, c.ld) == 0
            c.assert_holds(a.exact * OPS["T" if side == "L" else "N"](x.exact[..., order]), (side, m, n, step))


@everywhere((kinds()[0], "z"))
def test_syrkx_and_herkx(kind, p):
    make, n, k = Maker(p, 4), 35, 19
    names = {"syrkx": "T"} | ({"herkx": "C"} if make.is_complex else {})
    with running_as(kind):
        for (name, mirror), on_device, uplo in product(names.items(), (False, True), "LU"):
            trans, is_stored = mirror if on_device else "N", OPS["N" if uplo == "L" else "T"](np.tri(n, dtype=bool))
            for alpha, beta in scalar_pairs(make):
                beta = beta.real if name == "herkx" else beta
                a, b, c = (matrix(make, *it) for it in [(trans, n, k, alpha)] * 2 + [("N", n, n, beta)])
                arguments = uplo, trans, n, k, alpha, a, a.ld, b, b.ld, beta, c, c.ld
                assert cublas(p + name, *arguments, on_device=on_device) == 0
                wanted = combined(alpha, OPS[trans](a.exact) @ OPS[mirror](OPS[trans](b.exact)), beta, c.exact)
                if name == "herkx":
                    np.fill_diagonal(wanted[0], wanted[0].diagonal().real)
                c.assert_holds(np.where(is_stored & ((alpha, beta) != (0, 1)), wanted, np.nan), arguments)


@everywhere((kinds()[0], "z"))
def test_trmm_out_of_place_and_trsm(kind, p):
    make = Maker(p, 5)
    with running_as(kind):
        for on_device, order, alpha in product((False, True), (9, 133), (make.numbers(1)[0], make.dtype(0))):
            side, uplo, trans, diag = options = [make.pick(*letters) for letters in ("LR", "LU", "NTC", "NU")]
            flip = OPS["N" if side == "L" else "T"]
            stored, meant = triangles(make, 1, order, uplo, diag, alpha)
            m, n = (order, 6) if side == "L" else (6, order)
            a, b, c = Batch(stored), matrix(make, "N", m, n, alpha), matrix(make, "N", m, n, 0, padding=4)
            head, meant = (*options, m, n, alpha, a, a.ld, b, b.ld), flip(OPS[trans](meant))
            assert cublas(p + "trmm_v2", *head, c, c.ld, on_device=on_device) == 0
            c.assert_holds(combined(alpha, flip(meant @ flip(b.exact)), 0, None), head)
            assert b.cells.tobytes() == b.before.tobytes()
            assert cublas(p + "trsm_v2", *head, on_device=on_device) == 0
            b.assert_holds(combined(alpha, flip(solved(meant, flip(b.exact))), 0, None), head)


def test_trmm_in_place_makes_no_copy():
    make = Maker("z", 6)
    stored, meant = triangles(make, 1, 9, "L")
    a, b, c = Batch(stored), matrix(make, "N", 9, 4), matrix(make, "N", 9, 4)
    with running_as(kinds()[0]) as stream:
        for output, launches in (c, ["matrix_map"]), (b, []):
            with launched(stream) as names:
                assert cublas("ztrmm_v2", *"LLNN", 9, 4, np.complex128(1), a, a.ld, b, b.ld, output, output.ld) == 0
            output.assert_holds(meant @ b.exact)
            assert names[:-1] == launches and names[-1].startswith("triangle")


@everywhere((GPU, "z"))
def test_gemv_strided_batched(kind, p):
    make = Maker(p, 7)
    with running_as(kind) as stream:
        stream.device.units = 2
        for on_device, trans, (m, n) in product((False, True), "NC", ((7, 5), (70, 300))):
            for alpha, beta in scalar_pairs(make):
                count, steps = make.pick(2, 5), [make.pick(1, 2, -1, -3) for _ in "xy"]
                order = make.pick(range(count), range(count)[::-1], [0] * count)
                a = matrix(make, trans, m, n, alpha, count, order=order)
                x, along_x = vectors(make, n, steps[0], alpha, count, order=make.pick(None, order))
                y, along_y = vectors(make, m, steps[1], beta, count)
                inputs = trans, *stored_for(trans, m, n), alpha, a, a.ld, a.stride, x, steps[0], x.stride
                arguments = *inputs, beta, y, steps[1], y.stride, count
                assert cublas(p + "gemvStridedBatched", *arguments, on_device=on_device) == 0
                sums = x.exact[..., along_x] @ OPS["T"](OPS[trans](a.exact))
                y.assert_holds(combined(alpha, sums[..., along_y], beta, y.exact), arguments)


@everywhere()
def test_gemm_strided_batched_with_scalars_on_the_device(kind, p):
    make = Maker(p, 8)
    with running_as(kind):
        for size, (alpha, beta) in product((4, 14, 50), map(tuple, scalar_pairs(make))):
            a = matrix(make, "N", size, 6, alpha, 3, even=True, order=[2, 1, 0])
            b = matrix(make, "T", 6, size, alpha, 3, even=True, order=[0, 0, 0])
            c = matrix(make, "N", size, size, beta, 3, even=True, order=make.pick(None, [2, 1, 0]))
            arguments = *"NT", size, size, 6, alpha, a, a.ld, a.stride, b, b.ld, b.stride, beta, c, c.ld, c.stride, 3
            assert cublas(p + "gemmStridedBatched", *arguments, on_device=True) == 0
            c.assert_holds(combined(alpha, a.exact @ OPS["T"](b.exact), beta, c.exact), arguments)


@everywhere((OWN, "z"))
def test_complex_symmetric_level_2(kind, p):
    make = Maker(p, 8)
    with running_as(kind):
        for on_device, uplo, n, step in product((False, True), "LU", (3, 301), (1, -2)):
            (alpha, beta), (stored, half) = make.numbers(2), triangles(make, 1, n, uplo)
            whole = half + OPS["T"](half) - half * np.eye(n)
            (x, order), (y, _) = vectors(make, n, step), vectors(make, n, 1)
            u, v = x.exact[..., order], y.exact
            outer = OPS["T"](u) @ v
            for name, others, change in ("syr", (), OPS["T"](u) @ u), ("syr2", (y, 1), outer + OPS["T"](outer)):
                a = Batch(stored)
                assert cublas(f"{p}{name}_v2", uplo, n, alpha, x, step, *others, a, a.ld, on_device=on_device) == 0
                a.assert_holds(a.exact + alpha * change, name)
            a = Batch(stored)
            assert cublas(p + "symv_v2", uplo, n, alpha, a, a.ld, x, step, beta, y, 1, on_device=on_device) == 0
            y.assert_holds(alpha * u @ whole + beta * v)


@everywhere((OWN, "d"))
def test_packing_keeps_every_bit(kind, p):
    make = Maker(p, 9)
    with running_as(kind):
        for uplo, n in product("LU", (1, 5, 301)):
            stored = triangles(make, 1, n, uplo)[0]
            stored[0, 0, 0] = -np.inf
            a, back = Batch(stored), matrix(make, "N", n, n, 0)
            wanted = np.append(stored[0].T[~np.isnan(stored[0].T)], make.dtype(np.nan))
            packed = np.full_like(wanted, np.nan)
            assert cublas(p + "trttp", uplo, n, a, a.ld, packed) == 0
            assert cublas(p + "tpttr", uplo, n, packed, back, back.ld) == 0
            assert packed.tobytes() == wanted.tobytes() and back.cells.tobytes() == a.before.tobytes()


def test_forms_that_are_told_their_types_choose_the_routine():
    make, n, real, both = Maker("z", 10), 7, 1, 5
    x, y, alpha = make.numbers(n), make.numbers(n), make.dtype(2 - 3j)
    pair = n, x, both, 1, y, both, 1
    with running_as(OWN):
        for name, wanted in ("DotEx", x @ y), ("DotcEx", x.conj() @ y):
            assert cublas(name, *pair, result := on_host([np.nan], complex), both, both) == 0
            assert result[0] == pytest.approx(wanted)
        result = on_host([np.nan] * 2, float)
        assert cublas("Nrm2Ex", *pair[:4], result, real, real) == 0
        np.testing.assert_allclose(result, [np.linalg.norm(x), np.nan])
        for kind, factor in (both, alpha), (real, alpha.real):
            wanted = factor * x
            assert cublas("ScalEx", n, alpha, kind, x, both, 1, both) == 0
            np.testing.assert_allclose(x, wanted)
            wanted = 2 * x + factor * y
            assert cublas("RotEx", *pair, alpha, alpha, kind, both) == 0
            np.testing.assert_allclose(x, wanted)
        assert cublas("DotEx", *pair, result, real, both) == cublas("DotEx", *pair, result, both, 0) == NOT_SUPPORTED
        assert cublas("DotEx", *pair, result, 99, both) == INVALID_VALUE
