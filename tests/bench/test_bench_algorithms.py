"""The whole-algorithm benchmark judges results and reports honestly. Nothing here depends on how fast anything runs."""

import math
from pathlib import Path

import pytest

from blat.testers import installed_folder
from clublas.bench import algorithms, fortran_programs, report
from clublas.bench.algorithms import Algorithm, Pass

ORDER = 70  # one block of 64 and a ragged one
BINDING = Path(__file__).with_name("host_binding.c")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    fortran_programs.compile_objects(folder)
    return folder


def install_peer(folder, monkeypatch, preamble=""):
    """A toolkit whose wrappers run on the reference BLAS."""
    (folder / "src").mkdir()
    (folder / "lib64").mkdir()
    (folder / "src/fortran.c").write_text(f'{preamble}\n#include "{BINDING}"\n')
    (folder / "src/fortran_thunking.c").write_text(f'#define THUNKING\n#include "{BINDING}"\n')
    for name in ("libcublas.so", "libblas.so.3"):
        (folder / "lib64" / name).symlink_to(installed_folder() / "libblas.so.3")
    monkeypatch.setenv("CUDA_HOME", str(folder))


def named(*keys):
    return [algorithm for algorithm in algorithms.algorithms(ORDER) if algorithm.key in keys]


def test_every_algorithm_agrees_with_the_reference_blas(objects, tmp_path, monkeypatch):
    install_peer(tmp_path, monkeypatch)
    results = algorithms.measure(algorithms.algorithms(ORDER), ORDER, objects)
    assert [result.is_whole for result in results] == [True] * 10 + [False] * 4
    for result in results:
        assert result.wrong == [] and list(result.seconds) == ["clublas", "NVIDIA"], result
        assert all(0 < error < 1e-13 for error in result.errors.values()), result
        assert 0 < result.seconds["clublas"] <= result.first_pass["clublas"]


def test_a_peer_that_skips_its_work_earns_no_ratio(objects, tmp_path, monkeypatch):
    install_peer(tmp_path, monkeypatch, "#define ROTATE 0")
    sweep, givens = algorithms.measure(named("column_sweep", "givens"), ORDER, objects)
    assert (sweep.wrong, givens.wrong) == ([], ["NVIDIA"])
    text = "\n".join(report.algorithm_tables([sweep, givens]))
    assert "of 1 rows" in text and "since NVIDIA failed them: Givens rotations" in text


def test_an_algorithm_that_ends_its_process_does_not_take_the_rest(objects, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    absent, givens = algorithms.measure([Algorithm("absent", "Absent"), *named("givens")], ORDER, objects)
    assert (absent.wrong, givens.wrong) == (["clublas"], [])
    assert "no such algorithm" in capsys.readouterr().err
    assert "FAILED" in "".join(report.algorithm_tables([absent, givens]))


@pytest.mark.parametrize(
    "last", [Pass(1, math.nan, 5, 0.5), Pass(1, 1e-9, 5, 0.5), Pass(1, 0, 5.001, 0.5), Pass(1, 0, 5, 0.501)]
)
def test_one_pass_that_is_wrong_or_unlike_the_peers_fails_the_row(last):
    sound, (givens,) = Pass(1, 1e-15, 5, 0.5), named("givens")
    assert algorithms.judge(givens, {"clublas": [sound, sound], "NVIDIA": [sound, sound]}).wrong == []
    assert algorithms.judge(givens, {"clublas": [sound, last], "NVIDIA": [sound, sound]}).wrong == ["clublas"]


def test_a_headline_has_the_median_and_names_every_loss():
    ratios = {"a": 16, "b": 0.5, "c": 1, "d": 0.25, "e": 16}
    results = [algorithms.Result(name, True, {"clublas": 1, "peer": r}) for name, r in ratios.items()]
    assert list(report.headline(results, "peer")) == [
        "Against peer: geometric mean 2.00x, median 1.00x; clublas loses 2 of 5 rows: d 0.25x; b 0.50x"
    ]


def test_without_a_fortran_compiler_it_says_so_in_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert algorithms.measure(algorithms.algorithms()) == []
    (line,) = capsys.readouterr().err.splitlines()
    assert "install gfortran" in line
