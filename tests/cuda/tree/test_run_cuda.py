"""`clublas run --cuda` on programs that are linked to stand-ins for NVIDIA's libraries, whose functions all fail."""

from pathlib import Path

import pytest

from interface.interface_support import numbers
from support.libraries import device
from support.programs import CLUBLAS, build, messages, run, succeed

HERE = Path(__file__).parent
RUN = (*CLUBLAS, "run", "--cuda", "--")
# From the published headers of 12.9 and 13.0.
MACROS = {
    12: "-DPROPERTIES=cudaGetDeviceProperties_v2 -DPROPERTIES_BYTES=1032 -DUNITS_OFFSET=388 -DATTRIBUTES_BYTES=24",
    13: "-DPROPERTIES=cudaGetDeviceProperties -DPROPERTIES_BYTES=1008 -DUNITS_OFFSET=384 -DATTRIBUTES_BYTES=88",
}
RUNTIME = "cudaRuntimeGetVersion cudaGetDeviceProperties cudaGetDeviceProperties_v2 cudaPointerGetAttributes"


def source(folder, name, text):
    (folder / f"{name}.c").write_text(text)
    return folder / f"{name}.c"


def failing(names):
    return "".join(f"int {name}(void) {{ return 35; }}\n" for name in names.split())


def calling(folder, names, *link):
    """A program that calls them only if it has an argument."""
    declarations, calls = ("".join(form.format(name) for name in names.split()) for form in ("int {}(void);", "{}();"))
    text = f'#include <stdio.h>\n{declarations} int main(int count) {{ if (count > 1) {{ {calls} }} puts("ran"); }}'
    return build(source(folder, "program", text), folder, "-Wl,-z,lazy", *link)


def stand_in(folder, soname, names):
    (folder / "versions").write_text(f"{soname} {{ global: *; }};")
    naming = f"-Wl,-soname,{soname},--version-script={folder}/versions"
    succeed("gcc", "-shared", "-fPIC", naming, source(folder, "stand_in", failing(names)), "-o", folder / soname)
    return folder / soname


def toolkit(folder, version):
    return [
        stand_in(folder, f"libcudart.so.{version}", RUNTIME),
        stand_in(folder, f"libcublas.so.{version}", "cublasGetProperty"),
        stand_in(folder, f"libcusolver.so.{version - 1}", "cusolverGetProperty"),
    ]


def check_report(done, version):
    assert (numbers(done), messages(done)) == ([version, device().max_compute_units, version, version - 1], [])


def test_version_12_with_a_run_path_to_nvidias(tmp_path):
    link = *toolkit(tmp_path, 12), f"-Wl,--disable-new-dtags,-rpath,{tmp_path}"
    program = build(HERE / "foreign.c", tmp_path, "-Dreport=main", *MACROS[12].split(), *link)
    assert run(program).returncode == 1
    check_report(succeed(*RUN, program, env={"LD_LIBRARY_PATH": tmp_path}), 12)


def test_version_13_absent_and_through_a_library_and_a_script(tmp_path):
    theirs = toolkit(tmp_path, 13)
    library = build(HERE / "foreign.c", tmp_path, "-shared", "-fPIC", *MACROS[13].split(), *theirs)
    main = source(tmp_path, "main", "int report(void); int main(void) { return report(); }")
    program = build(main, tmp_path, library, f"-Wl,-rpath-link,{tmp_path}")
    for path in theirs:
        path.unlink()
    check_report(succeed(*RUN, "sh", "-c", 'LD_LIBRARY_PATH= exec "$0"', program), 13)


@pytest.mark.long
def test_a_sanitized_program(tmp_path):
    options = "-fsanitize=address", "-Dreport=main", *MACROS[13].split()
    check_report(succeed(*RUN, build(HERE / "foreign.c", tmp_path, *options, *toolkit(tmp_path, 13))), 13)


def test_dlopen_by_name_and_by_path(tmp_path):
    file = stand_in(tmp_path, "libcudart.so.13", RUNTIME).rename(tmp_path / "libcudart.so.13.0.96")
    (tmp_path / "libcudart.so").symlink_to(file)
    names = tmp_path / "libcudart.so", file, "/absent/libcudart.so.12", "libcudart.so.13", "libcudart.so"
    assert numbers(succeed(*RUN, build(HERE / "opener.c", tmp_path, "-ldl"), *names)) == [13, 13, 12, 13, 12]


def test_what_we_lack_is_named_first(tmp_path):
    runtime = stand_in(tmp_path, "libcudart.so.12", "cudaMalloc cudaLaunchKernel cudaNeverHeardOf")
    blas = stand_in(tmp_path, "libcublas.so.12", "cublasHgemm")
    own = "int cublasHgemm(void); int cudaOwnHelper(void) { return cublasHgemm(); }"
    library = build(source(tmp_path, "own", own), tmp_path, "-shared", "-fPIC", blas)
    link = library, runtime, stand_in(tmp_path, "libcufft.so.11", "cufftPlan1d"), f"-Wl,-rpath,{tmp_path}"
    done = succeed(
        *RUN, calling(tmp_path, "cudaMalloc cudaLaunchKernel cudaNeverHeardOf cudaOwnHelper cufftPlan1d", *link)
    )
    foreign, lacking = messages(done)
    assert done.stdout == "ran\n" and "needs libcufft.so.11, which clublas does not replace" in foreign
    assert "linked to cublasHgemm, cudaLaunchKernel, cudaNeverHeardOf, which clublas lacks" in lacking


def check_refused(program, cause):
    done = run(*RUN, program)
    (line,) = messages(done)
    assert (done.returncode, done.stdout) == (1, "") and cause in line


@pytest.mark.parametrize("options", [[], ["-s"]])
def test_a_static_runtime_is_refused(tmp_path, options):
    text = 'const char *words[] = {"libcuda.so.1", "CUDA driver version is insufficient for CUDA runtime version"};'
    runtime = source(tmp_path, "runtime", failing("cudaMalloc") + text * len(options))
    check_refused(calling(tmp_path, "cudaMalloc", runtime, *options), "has libcudart linked statically")


def test_a_librarys_static_runtime_is_named(tmp_path):
    library = build(source(tmp_path, "own", failing("cudaMalloc solve")), tmp_path, "-shared", "-fPIC")
    (line,) = messages(succeed(*RUN, calling(tmp_path, "solve", library)))
    assert line.startswith("clublas: own, which") and "has libcudart linked statically" in line


def test_another_version_is_refused(tmp_path):
    runtime = stand_in(tmp_path, "libcudart.so.11.0", "cudaMalloc")
    check_refused(calling(tmp_path, "cudaMalloc", runtime), "needs libcudart.so.11.0")


def test_a_program_from_the_tree_is_left_alone(cuda_home, tmp_path):
    done = succeed(*RUN, calling(tmp_path, "cudaMalloc", f"-L{cuda_home}/lib64", "-lcudart"))
    assert (done.stdout, messages(done)) == ("ran\n", [])
