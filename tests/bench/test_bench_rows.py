"""Every timed program is right, agrees with a peer, and can fail."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from blat.testers import installed_folder
from support.programs import CLUBLAS, build, succeed

pytestmark = pytest.mark.long
BINDING = Path(__file__).with_name("host_binding.c")


def bench(folder, *words, status=0):
    """The record's rows, by part, and what was printed."""
    command = [*CLUBLAS, "bench", "--json", folder / "out.json", *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    assert done.returncode == status, done.stderr
    record = json.loads((folder / "out.json").read_text())
    return {part: rows for part, rows in record.items() if isinstance(rows, list) and rows}, done.stdout


def install_wrappers(folder, monkeypatch, preamble=""):
    """A toolkit whose Fortran wrappers run on the reference BLAS."""
    (folder / "src").mkdir()
    (folder / "lib64").mkdir()
    (folder / "src/fortran.c").write_text(f'{preamble}\n#include "{BINDING}"\n')
    (folder / "src/fortran_thunking.c").write_text(f'#define THUNKING\n#include "{BINDING}"\n')
    for name in ("libcublas.so", "libblas.so.3"):
        (folder / "lib64" / name).symlink_to(installed_folder() / "libblas.so.3")
    monkeypatch.setenv("CUDA_HOME", str(folder))


def preload(folder, monkeypatch, source):
    (folder / "idle.c").write_text(source)
    monkeypatch.setenv("LD_PRELOAD", str(build(folder / "idle.c", folder, "-shared", "-fPIC")))


def assert_right(record, printed, counts, libraries):
    assert {part: len(rows) for part, rows in record.items()} == counts
    for row in (row for rows in record.values() for row in rows):
        assert row["wrong"] == [] and list(row["errors"]) == libraries and f"| {row['name']}" in printed, row
        assert row["seconds"]["clublas"] > 0


def test_the_programs_in_c_agree_with_a_second_build(tmp_path, monkeypatch):
    succeed(*CLUBLAS, "install", "--prefix", tmp_path / "prefix")
    shutil.rmtree(tmp_path / "prefix/cuda/src")  # by which the benchmark knows clublas's own tree
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "prefix/cuda"))
    record, printed = bench(tmp_path, "--size", "512", "--quick", "--only", "programs", "sizes", "lists")
    assert_right(record, printed, {"programs": 15, "sizes": 4, "lists": 7}, ["clublas", "NVIDIA"])
    assert printed.count("First pass, against NVIDIA: geometric mean") == 2


def test_the_large_rows_and_the_handles_are_right_at_the_least_size(tmp_path):
    record, printed = bench(tmp_path, "--size", "64", "--peers", "--only", "streams", "factorisations", "handles")
    assert_right({"handles": record.pop("handles")}, printed, {"handles": 9}, ["clublas", "legacy names"])
    assert_right(record, printed, {"streams": 8, "factorisations": 36}, ["clublas"])


def test_the_eigenproblems_and_svds_are_right_at_the_least_size(tmp_path):
    record, printed = bench(tmp_path, "--size", "64", "--peers", "--only", "eigenproblems", "svd", "spectra")
    assert_right(record, printed, {"eigenproblems": 30, "svd": 22, "spectra": 2}, ["clublas"])


def test_the_fortran_agrees_with_the_reference_blas_from_objects_and_with_no_compiler(tmp_path, monkeypatch):
    install_wrappers(tmp_path, monkeypatch)
    succeed(*CLUBLAS, "bench", "--compile-fortran", tmp_path / "objects")
    (tmp_path / "bin").mkdir()
    for tool in ("cc", "as", "ld"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    words = "--size", "70", "--quick", "--only", "algorithms", "loops"
    assert "install gfortran" in succeed(*CLUBLAS, "bench", *words).stderr
    record, printed = bench(tmp_path, *words, "--fortran-objects", tmp_path / "objects")
    assert_right(record, printed, {"algorithms": 10, "loops": 4}, ["clublas", "NVIDIA"])


def test_a_peer_that_skips_its_work_earns_no_ratio(tmp_path, monkeypatch):
    install_wrappers(tmp_path, monkeypatch, "#define ROTATE 0")
    record, printed = bench(tmp_path, "--size", "70", "--only", "algorithms givens", "algorithms a sweep")
    assert [row["wrong"] for row in record["algorithms"]] == [[], ["NVIDIA"]]
    assert "Whole process, empty caches, against NVIDIA" in printed and "NVIDIA failed them: Givens" in printed


@pytest.mark.parametrize(
    ("function", "word"),
    [
        ("cublasDgemmStridedBatched", "strided batch"),
        ("cublasDgemmBatched", "block-sparse"),
        ("cublasDgeam", "contractions"),
        ("cublasDsyrk_v2", "frontal"),
        ("cublasDsyrk_v2", "kalman"),
        ("cublasZtrsm_v2", "plane waves"),
        ("cusolverDnDorgqr", "tensor train"),
        ("cusolverDnZgetrs", "green"),
        ("cublasDtrsm_v2", "dtrsm at new sizes"),
        ("cublasDtrsv_v2", "memory"),
        ("cublas_saxpy_", "saxpy, small"),
        ("cublas_sgemv_", "sgemv, small"),
        ("cublas_sger_", "sger, small"),
    ],
)
def test_a_routine_that_skips_its_work_fails_the_row(function, word, tmp_path, monkeypatch):
    preload(tmp_path, monkeypatch, f"int {function}(void) {{ return 0; }}\n")
    record, _ = bench(tmp_path, "--size", "256", "--peers", "--quick", "--only", word, status=1)
    (rows,) = record.values()
    assert all(row["wrong"] == ["clublas"] and row["errors"]["clublas"] > 2e-3 for row in rows)


def test_small_calls_start_up_and_memory(tmp_path):
    record, printed = bench(tmp_path, "--size", "64", "--peers", "--only", "small calls", "start", "memory")
    assert [list(row["seconds"]) for row in record["small_calls"]] == [["clublas", "a bare launch"]] * 3
    (start,), (memory,) = record["start"], record["memory"]
    assert start["first_result"]["clublas"] > 0 and start["empty_caches_first_result"]["clublas"] > 0
    assert memory["name"].startswith("7812 calls") and memory["resident_bytes_last"] > 10 << 20 and "MiB" in printed
