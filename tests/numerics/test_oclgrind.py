"""The BLAS and the portable panels under Oclgrind, which checks bounds and races. As a script, this is the cases."""

import shutil
import sys

import pytest

from support.programs import ROOT, run

pytestmark = pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs Oclgrind, which Debian 13 does not have")
FAMILIES = (
    "copy swap scal axpy rrot dotc nrm2 asum iamax gemv gbmv hemv hpmv trmv trsv tbsv her2 hpr gemm herk hemm trmm trsm"
)


@pytest.mark.parametrize("kind", ["cpu", "gpu", "sm_90", "panels"])
def test_kernels_are_clean(kind, tmp_path):
    log = tmp_path / "log"
    oclgrind = ("oclgrind", "--data-races", "--local-mem-size", 1 << 18, "--log", log)
    done = run(
        *oclgrind,
        sys.executable,
        __file__,
        kind,
        env={"PYTHONPATH": ROOT / "tests", "CLUBLAS_DEVICE": None},
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    assert "Oclgrind" in done.stdout
    assert log.read_text() == ""


def batches(stream, make):
    from clublas.operations.blas import extensions, level3
    from support.factor import Triangle, run

    for m, n, k in (3, 2, 19), (9, 7, 9):
        run(stream, level3.gemm, 2, make.numbers(2, m, k), make.numbers(2, k, n), 2, make.numbers(2, m, n))
    run(stream, extensions.trsm_batch, True, 2, Triangle(make.numbers(2, 9, 9), False), make.numbers(2, 9, 3))
    run(stream, lambda a, c: extensions.geam(2, a.T, 2, c, c), make.numbers(5, 33), make.numbers(33, 5))


def factorisations(stream, make):
    """With several work-groups for each panel."""
    import numpy as np

    from clublas.operations.lapack import cholesky, lu, qr
    from support.factor import Triangle, run

    info, tuning = np.zeros((), np.int32), stream.device.tuning
    run(stream, cholesky.potrf, Triangle(make.numbers(50, 50) + 50 * np.eye(50, dtype=make.dtype), True), info)
    for slices in [{"down": 2, "width": 2}], []:
        tuning["lu"]["c"]["slices"] = tuning["qr"]["c"]["slices"] = slices
        run(stream, lu.getrf, make.numbers(300, 5), np.zeros(5, np.int32), info)
        run(
            stream,
            qr.geqrf,
            make.numbers(300 if slices else 1100, 5 if slices else 2),
            make.numbers(5 if slices else 2),
        )
        stream.forget_plans()


def main(kind):
    from support.cases import Maker, assert_agrees, case, gemm
    from support.libraries import DeviceMode, device, reference, running_as

    print(device().name)
    if kind == "panels":
        with running_as("gpu", cholesky={"width": 16, "threads": 32}) as stream:
            stream.device.units = 2
            factorisations(stream, Maker("c", 0))
        return
    # Work-groups that hand results on are beyond OpenCL 1.2; only NVIDIA's entries have them.
    with running_as(kind, device={"groups_run_together": False}, matvec_direct={"longest": 36}) as stream:
        stream.device.units = 2
        blas, make = DeviceMode(1), Maker("c", 0)
        for family in ["gemm", "trsv"] if kind == "sm_90" else FAMILIES.split():
            small = (33, 34) if family in ("gemm", "herk", "hemm", "trmm", "trsm") else (66, 70)
            assert_agrees(blas, reference(), *case(Maker("c", 1, small[1], small[0]), family))
        assert_agrees(
            blas, reference(), "cgemm", gemm(make, "N", "T", 3, 2, 600 if kind == "gpu" else 9, *make.numbers(2))
        )
        for trans, lengths in ("N", (5, 19)), ("C", (19, 5)):
            x, y = map(make.vector, lengths)
            two = make.dtype(2)
            assert_agrees(blas, reference(), "cgemv", [trans, 19, 5, two, *make.matrix(19, 5), *x, two, *y])
        assert_agrees(blas, reference(), *case(Maker("c", 1, 9), "hpmv"))
        assert_agrees(blas, reference(), "scasum", [33_000, make.numbers(33_000), 1], make.real)
        batches(stream, make)
        print(*sorted({it.common.template for it in stream.device.kernels.families if it.built}))


if __name__ == "__main__":
    main(sys.argv[1])
