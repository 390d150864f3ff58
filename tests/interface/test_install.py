"""`clublas install`, read by the tools that it writes for."""

import shlex
import shutil

import pytest
from interface_support import EXAMPLES, check_example

from clublas import unit
from support.programs import CLUBLAS, ROOT, build, run, succeed


def install(prefix, home):
    succeed(*CLUBLAS, "install", "--prefix", prefix, env={"CLUBLAS_HOME": home})


def pkg_config(prefix, *arguments):
    return shlex.split(succeed("pkg-config", *arguments, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout)


def check_contents(prefix):
    for name in ("clublas_device.so", "clublas_thunking.so", "clublas_blas.so", "clBLAS.so", "clBLAS.so.2"):
        assert (prefix / f"lib/lib{name}").is_file()
    for package, file in [
        ("clublas", "cublas.h"),
        ("clublas-device", "clublas_device.f90"),
        ("clublas-thunking", "clublas_thunking.f90"),
        ("clublas-cuda", "clublas_cuda.f90"),
        ("clublas-clblas", "clBLAS.h"),
        ("clublas-clblast", "clblast_c.h"),
    ]:
        (include,) = pkg_config(prefix, "--cflags", package)
        assert (prefix / include.removeprefix("-I") / file).is_file()


def check_pkg_config(prefix, scratch):
    program = build(EXAMPLES / "thunking_solve.f", scratch, *pkg_config(prefix, "--libs", "clublas-thunking"))
    check_example("env", "-i", program)


def check_cmake(prefix, scratch):
    """CMake strips its own run path when it installs a program, so only ours is left."""
    succeed("cmake", "-S", EXAMPLES / "cmake", "-B", scratch / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", scratch / "build")
    succeed("cmake", "--install", scratch / "build", "--prefix", scratch)
    for name in ("conjugate_gradients", "thunking_solve"):
        check_example(scratch / "bin" / name)


def check_cuda(prefix, scratch):
    """Through pkg-config, and through the tree, which needs no run path."""
    source, tree = ROOT / "tests/cuda/tree/client.c", prefix / "cuda"
    by_tree = f"-I{tree}/include", f"-L{tree}/lib64", "-lcublas", "-lcudart", "-lcusolver"
    for link in pkg_config(prefix, "--cflags", "--libs", "clublas-cuda"), by_tree:
        assert succeed("env", "-i", build(source, scratch, *link)).stdout == "23 34 31 46 -5 10\n"


def check_modulefile(prefix):
    (modulefile,) = prefix.glob("share/modulefiles/clublas/*")
    commands = "proc module-whatis text {}; proc conflict name {}; proc prepend-path {name path} {puts $name=$path}\n"
    lines = succeed("tclsh", input=commands + modulefile.read_text()).stdout.splitlines()
    assert modulefile.read_text().startswith("#%Module")
    assert {f"CMAKE_PREFIX_PATH={prefix}", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig"} <= set(lines)


def test_an_installation_serves_every_build_system(tmp_path):
    prefix, home = tmp_path / "my libs #1 [it's new]", tmp_path / "home"
    succeed(*CLUBLAS, "flags", "--integer-bytes", "8", env={"CLUBLAS_HOME": home})
    install(prefix, home)
    shutil.rmtree(home)
    assert "-lclublas_device_i8" in pkg_config(prefix, "--libs", "clublas-device_i8")
    check_contents(prefix)
    check_pkg_config(prefix, tmp_path)
    check_cmake(prefix, tmp_path)
    check_cuda(prefix, tmp_path)
    check_modulefile(prefix)

    (prefix / "lib/libclublas_device_i8.so").unlink()
    stale = prefix / "cuda/lib64/libcudart.so"
    stale.write_bytes(stale.read_bytes().replace(unit.build_id().encode(), b"0" * len(unit.build_id())))
    done = run(tmp_path / "client")
    assert done.returncode == 1 and f"run `clublas install --prefix {prefix}`" in done.stderr
    install(prefix, home)
    assert (prefix / "lib/libclublas_device_i8.so").is_file()
    assert succeed(tmp_path / "client").stdout == "23 34 31 46 -5 10\n"


def test_another_toolkit_is_not_overwritten(tmp_path):
    (tmp_path / "cuda/lib64").mkdir(parents=True)
    (tmp_path / "cuda/lib64/libcudart.so").write_text("theirs")
    assert "holds another CUDA toolkit" in run(*CLUBLAS, "install", "--prefix", tmp_path).stderr
    assert (tmp_path / "cuda/lib64/libcudart.so").read_text() == "theirs"


@pytest.mark.parametrize(("name", "cause"), [("a:b", "':'"), ("$ORIGIN", "'$'"), ("file/below", "cannot write")])
def test_a_prefix_that_cannot_work_is_refused(name, cause, tmp_path):
    (tmp_path / "file").touch()
    done = run(*CLUBLAS, "install", "--prefix", tmp_path / name)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
