"""The benchmark's rows for cuda mode run with no peer, and can fail."""

import json

import pytest

from clublas.bench import cuda_programs
from support.programs import CLUBLAS, build, succeed


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        (["streams", "dgetrf n=64", "dpotrf n=64", "dgeqrf n=64"], {"streams": 8, "factorisations": 3}),
        pytest.param(["handles", "factorisations"], {"handles": 9, "factorisations": 36}, marks=pytest.mark.long),
    ],
)
def test_every_row_is_timed_and_right(tmp_path, words, counts):
    record = tmp_path / "out.json"
    done = succeed(*CLUBLAS, "bench", "--size", "64", "--peers", "--json", record, "--only", *words, timeout=1800)
    written = json.loads(record.read_text())
    assert {part: len(written[part]) for part in counts} == counts
    for row in (row for part in counts for row in written[part]):
        assert row["wrong"] == [] and row["seconds"]["clublas"] > 0 and f"| {row['name']}" in done.stdout


def test_a_library_that_skips_its_work_fails_the_row(tmp_path, monkeypatch):
    (tmp_path / "lazy.c").write_text("int cublasDgemmStridedBatched(void) { return 0; }\n")
    monkeypatch.setenv("LD_PRELOAD", str(build(tmp_path / "lazy.c", tmp_path, "-shared", "-fPIC")))
    rows = [row for row in cuda_programs.streams(64) if row.key in ("batched_gemm,d,8", "pinned_upload,d,32")]
    assert [result.wrong for result in cuda_programs.measure(rows, 64, with_peer=False)] == [["clublas"], []]


def test_a_matrix_that_no_buffer_can_hold_has_no_row():
    largest = [row.name for row in cuda_programs.factorisations(8192, 2**31) if row.name.endswith("potrf n=16384")]
    assert largest == ["spotrf n=16384", "dpotrf n=16384", "cpotrf n=16384"]
