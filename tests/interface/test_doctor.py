"""`clublas doctor` and `clublas flags` on machines that lack something."""

import sys

import pytest

from clublas.commands import doctor
from clublas.device import tuning
from support.libraries import device
from support.programs import CLUBLAS, copy_package, flags, run, succeed

WRAP = "-Wl,--wrap=cublasSnrm2"
NO_HEADERS = "sysconfig.get_path = lambda name: '/nonexistent'"


def damaged(change):
    return [sys.executable, "-c", f"import sys, sysconfig; {change}; import clublas.commands.cli as c; exit(c.main())"]


def failures(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return [line for line in done.stdout.splitlines() if line.startswith("FAILED")]


def test_a_healthy_machine():
    lines = succeed(*CLUBLAS, "doctor").stdout.splitlines()
    (chosen,) = (line for line in lines if line.startswith("chosen"))
    assert device().name.strip() in chosen
    assert f"ok      cuda mode's numbers: 0 is {chosen.removeprefix('chosen').split(':')[0].strip()}" in "\n".join(
        lines
    )
    assert lines[-2].startswith("ok      self-check")
    assert lines[-2].endswith("map, reduce, matvec, rank_update, gemm, triangle, solve")
    assert "kernels: " in lines[-1] and "`clublas warm" in lines[-1]


def test_a_wrong_kernel_family_is_named(tmp_path):
    fault = tmp_path / "fault.c"
    fault.write_text("float __wrap_cublasSnrm2(void) { return 79.75; }")
    wrong = f"import clublas.build.libraries as l; f = l.flags; l.flags = lambda v: [*f(v), '{fault}', '{WRAP}']"
    (line,) = failures(run(*damaged(wrong), "doctor"))
    assert "reduce kernels: nrm2 gave 79.75, not 777" in line


def test_the_tuning_file_in_use_is_named(tmp_path, monkeypatch, capsys):
    def noted():
        doctor._note_tuning(device())
        return capsys.readouterr().out

    monkeypatch.setenv("CLUBLAS_HOME", str(tmp_path))
    assert "tuning: the built-in parameters" in noted()
    entry = tuning.built_in(tuning.kind_of(device()))["gemm"]["d"]
    path = tuning.store(device(), {"d": entry | entry.get("tiles", [{}])[0]})
    assert noted().startswith(f"ok      tuning: {path} for GEMM in D;")
    path.write_text("{")
    assert f"{path} is damaged" in noted()


@pytest.mark.parametrize(
    ("change", "variables", "remedy"),
    [
        ("pass", {"PATH": "/nonexistent", "CC": None}, "install gcc"),
        ("pass", {"CC": "false"}, "libc6-dev"),
        (NO_HEADERS, {}, "-dev"),
    ],
)
def test_a_checkout_names_a_missing_build_tool(change, variables, remedy, tmp_path):
    variables = variables | {"CLUBLAS_HOME": tmp_path / "home", "PYTHONPATH": copy_package(tmp_path).parent}
    assert remedy in failures(run(*damaged(change), "doctor", env=variables))[0]
    done = run(*damaged(change), "flags", env=variables)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1) and remedy in done.stderr


def test_all_that_is_missing_is_named_at_once(tmp_path):
    flags()
    variables = {"CC": "no-such-compiler", "OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    compiler, driver = failures(run(*CLUBLAS, "doctor", env=variables))
    assert "no-such-compiler" in compiler and "pocl-opencl-icd" in driver


def test_devices_are_listed_when_none_matches():
    done = run(*CLUBLAS, "doctor", env={"CLUBLAS_DEVICE": "no such device"})
    assert "CLUBLAS_DEVICE" in failures(done)[0] and "device 0: " in done.stdout


def test_the_self_check_meets_what_a_program_would():
    (line,) = failures(run(*CLUBLAS, "doctor", env={"CLUBLAS_MEMORY_LIMIT": "lots"}))
    assert "self-check" in line and "CLUBLAS_MEMORY_LIMIT" in line
