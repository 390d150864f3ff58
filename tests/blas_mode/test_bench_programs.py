"""The whole-program benchmarks check their results, and do without absent peers."""

from clublas.bench import programs, solves
from support.programs import build


def test_rows_carry_a_checked_result_and_the_peers_that_are_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    rows = list(programs.measure(["thunking", "lapack"], size=64, timeout=300))
    assert len(rows) == 3
    for row in rows:
        assert row.ours > 0 and 0 < row.error < 1e-13
        assert list(row.peers) == ["host BLAS"]


def test_a_wrong_result_gets_no_figure(tmp_path, capsys):
    (tmp_path / "idle.c").write_text("void dgemm_(void) {}")
    idle = build(tmp_path / "idle.c", tmp_path, "-shared", "-fPIC")
    (row,) = programs.measure(["small"], blas=idle)
    assert (row.ours, row.peers) == (None, {})
    assert "the result is wrong" in capsys.readouterr().err


def test_each_size_gets_a_row_of_its_own_beside_the_host_blas():
    rows = list(programs.measure(["sizes", "descending"], size=20, rounds=2))
    assert [row.name.split(" = ")[1] for row in rows] == ["10", "20", "20", "10"]
    assert all(row.ours > 0 and row.peers["host BLAS"] > 0 and row.error < 1e-13 for row in rows)


def test_the_solves_are_checked_at_each_order_and_the_last_has_both_calls():
    rows = list(solves.measure(32, "sz"))
    assert [row.name for row in rows] == ["ZGESV, n = 16", "ZGESV, n = 32, first call", "ZGESV, n = 32, second call"]
    assert all(row.seconds > 0 and row.on_host > 0 and 0 < row.error < 1e-13 for row in rows)
