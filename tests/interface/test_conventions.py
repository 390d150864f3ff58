"""Each Fortran convention, through a caller that follows it."""

import re

import pytest
from interface_support import NAMES, PROGRAMS, RESULTS, module_source, numbers

from support.programs import build, flags, messages, run, succeed

MODES = ["device", "thunking"]
CONVENTIONS = {
    "gfortran": ([], []),
    "g77": (["-ff2c"], []),
    "f2c": (["-ff2c", "-fno-second-underscore"], ["--abi", "f2c"]),
    "integer8": (["-fdefault-integer-8"], ["--integer-bytes", "8"]),
}
MODULE_RESULTS = [20, 4, 6, 0]


def results_program(mode, pointer="INTEGER*8"):
    return [PROGRAMS / "results.F", *[f"-DPOINTER={pointer}"] * (mode == "device")]


@pytest.mark.parametrize("mode", MODES)
def test_480_symbols_link(mode, tmp_path):
    symbols = {spelling for name in NAMES for spelling in (f"{name}_", f"{name}__", name.upper())}
    assert len(symbols) == 480
    source = tmp_path / "everything.c"
    source.write_text(
        "".join(f"void {symbol}(void);\n" for symbol in symbols)
        + f"void (*all[])(void) = {{{', '.join(symbols)}}};\nint main(void) {{ return !all[479]; }}\n"
    )
    succeed(build(source, tmp_path, *flags("--mode", mode)))


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("mode", MODES)
def test_gfortran_callers(mode, convention, tmp_path):
    compiler_options, options = CONVENTIONS[convention]
    link = [*compiler_options, *flags("--mode", mode, *options)]
    source, *defines = results_program(mode)
    assert numbers(succeed(build(source, tmp_path, *defines, "-fallow-argument-mismatch", *link))) == RESULTS

    sources = module_source(flags("--mode", mode, *options)), PROGRAMS / "through_module.F90"
    program = build(sources[0], tmp_path, sources[1], f"-D{mode.upper()}", "-std=f2018", "-Werror", *link)
    assert numbers(succeed(program)) == MODULE_RESULTS


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("define", "options"), [("-DUPPER", []), ("-DLOWER", ["--abi", "intel"])])
def test_intel_callers(mode, define, options, tmp_path):
    link = flags("--mode", mode, *options)
    program = build(PROGRAMS / "intel_results.c", tmp_path, define, f"-D{mode.upper()}", *link)
    assert numbers(succeed(program)) == [14, -9, 12, 6, 0]


@pytest.mark.long
@pytest.mark.parametrize("mode", MODES)
def test_flang_callers(mode, tmp_path):
    link = flags("--mode", mode)
    succeed("flang-new-19", *results_program(mode), *link, "-o", "results", cwd=tmp_path)
    assert numbers(succeed(tmp_path / "results")) == RESULTS
    sources = module_source(link), PROGRAMS / "through_module.F90"
    succeed("flang-new-19", *sources, f"-D{mode.upper()}", *link, "-o", "module", cwd=tmp_path)
    assert numbers(succeed(tmp_path / "module")) == MODULE_RESULTS


def test_pointers_in_default_integers(tmp_path):
    source, define = results_program("device", "INTEGER")
    program = build(source, tmp_path, define, "-fallow-argument-mismatch", *flags("--pointer-bytes", "4"))
    assert numbers(succeed(program)) == RESULTS


def test_alloc_fails_cleanly_when_narrow_addresses_run_out(tmp_path):
    done = succeed(build(PROGRAMS / "fill_addresses.f90", tmp_path, *flags("--pointer-bytes", "4")))
    assert numbers(done) == [15, 3, 0, 42, 0]  # 128 MiB each, in just under 2 GiB
    (line,) = messages(done)
    assert "--pointer-bytes 4" in line


@pytest.mark.parametrize("mode", MODES)
def test_the_module_declares_every_name_and_refuses_wrong_arguments(mode, tmp_path):
    module = module_source(flags("--mode", mode))
    assert set(NAMES) <= set(re.findall(r"(?:function|subroutine) (\w+)", module.read_text()))
    array = {"device": "[1d0]", "thunking": "0_cublas_pointer"}[mode]  # what the other mode takes
    (tmp_path / "wrong.f90").write_text(f"use clublas_{mode}\nprint *, cublas_dasum(1, {array}, 1)\nend\n")
    done = run("gfortran", "-fsyntax-only", module, "wrong.f90", cwd=tmp_path, env={"LC_ALL": "C"})
    assert done.returncode and "mismatch in argument 'x'" in done.stderr


@pytest.mark.parametrize(
    ("options", "lacking"),
    [
        ("", "-Xlinker"),
        ("--mode cuda --compiler Flang", "-Xlinker"),
        ("--mode cuda", "-Wl,"),
        ("--compiler nvcc", "-Wl,"),
    ],
)
def test_flags_have_no_word_that_flang_or_nvcc_refuses(options, lacking):
    printed = " ".join(flags(*options.split()))
    assert "-rpath=" in printed and lacking not in printed
