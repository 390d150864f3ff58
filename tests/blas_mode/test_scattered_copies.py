"""`auto` shares the copy of a large matrix's row among the threads that feed the device."""

import sys
from pathlib import Path

import pytest

from support.blas_mode import RUN
from support.programs import build, succeed

SLOW_HOST = """#include <unistd.h>
int calls;
#define COPY(name, T) void name(int *n, T *x, int *incx, T *y, int *incy) { \\
  for (int i = 0; i < *n; i++) y[i * *incy] = x[i * *incx]; \\
  calls++, usleep(10000); }
COPY(scipy_scopy_, float) COPY(scipy_dcopy_, double) COPY(scipy_zcopy_, _Complex double)
"""
TIMED_ALONE, ROWS = 64, 20


@pytest.mark.parametrize(
    ("offload", "threads", "shares"), [("auto", 3, True), ("auto", 1, False), ("never", 3, False), ("large", 3, False)]
)
def test_rows_go_out_and_come_back(offload, threads, shares, tmp_path):
    (tmp_path / "host.c").write_text(SLOW_HOST)
    host = build(tmp_path / "host.c", tmp_path, "-std=gnu11", "-shared", "-fPIC")
    script = Path(__file__).with_name("with_rows.py")
    done = succeed(*RUN, sys.executable, script, host, threads, ROWS, env={"CLUBLAS_OFFLOAD": offload})
    left_to_host = TIMED_ALONE if shares else 3 * 2 * ROWS
    assert done.stdout.split() == ["True"] * 3 + [str(left_to_host), "True", str(left_to_host + 2)]
