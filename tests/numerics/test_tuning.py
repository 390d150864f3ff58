"""`clublas tune` and its file, and `clublas bench`. Nothing here depends on how fast anything runs."""

import json
from dataclasses import replace

import pytest

from clublas.bench import engines, measure, suite, tuner
from clublas.device import tuning
from clublas.precision import PRECISIONS
from support.libraries import device, kinds, running_as
from support.programs import CLUBLAS, messages, run, succeed

# As the first release wrote it. Every later release must read it whole.
FORMAT_1 = {
    "format": 1,
    "device": "any",
    "gemm": {
        "s": {"kernel": "gemm_cpu", "mc": 48, "kc": 128, "nc": 516},
        "d": {"kernel": "gemm_portable", "bm": 64, "bn": 64, "bk": 8, "tm": 4, "tn": 4},
        "z": {"kernel": "gemm_tensor", "bm": 64, "bn": 64, "bk": 16, "wm": 32, "wn": 32, "stages": 3, "mma_k": 8},
    },
}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUBLAS_HOME", str(tmp_path))
    path = tuning.stored_path(device())
    path.parent.mkdir()
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_opens_whole(stored, encoding):
    stored.write_text(json.dumps(FORMAT_1, indent=1), encoding=encoding, newline="\r\n")
    assert tuning.read_stored(device()) == FORMAT_1["gemm"]


def test_a_stored_shape_is_used_and_survives_the_tuning_of_another_precision(stored):
    entry = tuning.built_in(tuning.kind_of(device()))["gemm"]["d"]
    shape = next(tuner.neighbours("d", entry.get("tiles", [entry])[0] | {"kernel": entry["kernel"]}))
    tuning.store(device(), {"d": shape})
    done = succeed(*CLUBLAS, "tune", "--seconds", "4", "--precisions", "S")
    assert str(stored) in done.stdout
    assert set(json.loads(stored.read_text())["gemm"]) == {"s", "d"}
    used = tuning.for_device(device())["gemm"]["d"]
    assert all(used.get("tiles", [used])[0][name] == shape[name] for name in tuning.SHAPES[entry["kernel"]])


@pytest.mark.parametrize(
    "content",
    [
        "",
        '{"format": 1, "gemm": {"d": {"kern',
        "[]",
        '{"format": 2, "gemm": {}}',
        '{"format": 1, "gemm": {"d": {"kernel": "gemm_cpu", "mc": "96; }", "kc": 8, "nc": 8}}}',
        '{"format": 1, "gemm": {"d": {"kernel": "gemm_portable", "bm": 48, "bn": 64, "bk": 8, "tm": 4, "tn": 4}}}',
    ],
)
def test_a_damaged_file_is_named_and_left_intact(stored, content, capfd):
    stored.write_text(content)
    assert tuning.for_device(device()) == tuning.built_in(tuning.kind_of(device()))
    assert str(stored) in capfd.readouterr().err
    done = run(*CLUBLAS, "tune")
    assert done.returncode == 1
    assert [str(stored) in line for line in messages(done)] == [True]
    assert stored.read_text() == content


def test_the_tuner_rejects_a_shape_that_computes_wrongly():
    with running_as("gpu"):
        sound = tuning.built_in("gpu")["gemm"]["s"]["tiles"][-1]
        for tile, verdict in ((sound, True), (sound | {"bk": 5}, False)):
            entry = {"kernel": "gemm_portable", "tiles": [tile]}
            assert tuner.is_correct_at_any_depth(PRECISIONS["s"], entry) == verdict


def test_the_benchmark_notices_a_wrong_result():
    data = suite.Data(PRECISIONS["d"], 64)
    with running_as(kinds()[0]), measure.loaded([engines.Clublas()], data) as libraries:
        row = suite.Rows(data).gemm("NN", 64, 64, 64)
        assert measure.measure(row, libraries).wrong == []
        assert measure.measure(replace(row, arguments=("T", *row.arguments[1:])), libraries).wrong == ["clublas"]


@pytest.mark.parametrize("letter", "dc")
def test_every_row_checks_out_on_clublas_and_on_the_host_blas(letter):
    data = suite.Data(PRECISIONS[letter], 128)
    with running_as(kinds()[0]), measure.loaded([engines.Clublas(), engines.HostBlas()], data) as libraries:
        for row in suite.Rows(data).all():
            for library in libraries if row.in_suite and row.unit != "link" else libraries[:1]:
                assert library.error(row, library.bind(row)) < (1e-4 if letter == "c" else 1e-12), row.name


def test_bench_prints_a_table_and_writes_json(tmp_path):
    record = tmp_path / "out.json"
    done = succeed(*CLUBLAS, "bench", "--size", "128", "--precisions", "d", "--only", "DOT", "--json", record)
    (row,) = json.loads(record.read_text())["rows"]
    assert row["name"] == "ddot"
    assert len(row["seconds"]) > 1
    assert "| ddot" in done.stdout
    assert "[" in done.stderr


@pytest.mark.long
def test_bench_draws_plots(tmp_path):
    succeed(*CLUBLAS, "bench", "--size", "128", "--precisions", "d", "--only", "dot", "--plots", tmp_path / "new")
    assert (tmp_path / "new" / "rates-d.png").read_bytes().startswith(b"\x89PNG")
