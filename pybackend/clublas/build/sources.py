"""Generates the C sources, headers and Fortran module."""

import contextlib
import io
import os
from pathlib import Path

from clublas.build import cuda, lapack, toolchain
from clublas.build.absent import absent_from_clblast
from clublas.build.signatures import convention, signatures
from clublas.build.variants import Variant
from clublas.resources import folder, render
from clublas.spec.clblas_helpers import helpers_of_clblas
from clublas.spec.cuda import library

CLBLAS_HEADERS = {
    "clBLAS.h": "opencl/opencl.h",
    "clBLAS-complex.h": "opencl/clblas_complex.h",
    "clBLAS.version.h": "opencl/clblas_version.h",
    "clAmdBlas.h": "opencl/clamdblas.h",
    "clAmdBlas.version.h": "opencl/clamdblas_version.h",
}
BRIDGE = "libclublas_bridge.so"
BRIDGE_SCRIPT = """
import sys
from _clublas_bridge import ffi
serve = sys.modules.pop("_clublas_backend")

@ffi.def_extern(onerror=lambda *exception: None)
def clublas_serve(request, size, reply):
    answer = serve(ffi.unpack(request, size))
    ffi.memmove(reply, answer, len(answer))
    return 1
"""


def _c_string(text: str) -> str:
    return '"' + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in os.fsencode(text)) + '"'


def interpreter_header(home: Path) -> str:
    """What the core and the bridge know of the Python that they were built for."""
    script = render(
        "fortran_iface",
        "bridge/boot.py.fypp",
        package_folders=ascii(toolchain.package_folders()),
        home=ascii(str(home)),
    )
    values = {
        "PYTHON_VERSION": toolchain.VERSION,
        "PYTHON_EXECUTABLE": toolchain.python_executable(),
        "LIBPYTHON": str(toolchain.libpython()),
        "BRIDGE": BRIDGE,
        "BOOT_SCRIPT": script,
    }
    return "".join(f"#define {name} {_c_string(value)}\n" for name, value in values.items())


def write_bridge(path: Path) -> None:
    import cffi

    builder = cffi.FFI()
    builder.embedding_api("int clublas_serve(const char *request, size_t size, char *reply);")
    source = (folder("fortran_iface") / "bridge/bridge.c").read_text(encoding="utf-8")
    builder.set_source("_clublas_bridge", source, py_limited_api=False)
    builder.embedding_init_code(BRIDGE_SCRIPT)
    with contextlib.redirect_stdout(io.StringIO()):
        builder.emit_c_code(str(path))


def variant_files(variant: Variant) -> tuple[dict[str, str], dict[str, str]]:
    """The library's own sources and what its users include, each by file name."""
    mode = variant.mode
    if mode == "cuda":
        parts = [cuda.sources(part, cuda.HEADER_VERSION, variant) for part in cuda.PARTS]
        return {name: text for part in parts for name, text in part.items()}, cuda.headers(variant)
    facts: dict[str, object] = {"variant": variant, "statuses_of_cublas": library("cublas").statuses}
    public = {"clublas_types.h": "clublas_types.h"}
    if mode in ("device", "thunking"):
        entries = "cublas/cublas.c"
        facts["fortran"] = signatures("fortran", "fortran" if mode == "device" else mode)
        facts["legacy_c"] = signatures("cublas") if mode == "device" else []
        public |= {"fortran_common.h": "cublas/fortran_common.h", f"clublas_{mode}.f90": "cublas/module.f90"}
        public |= {"cublas.h": "cublas/cublas.h"}
        public |= {"fortran.h" if mode == "device" else "fortran_thunking.h": "cublas/fortran.h"}
    elif mode == "blas":
        entries = "blas/blas.c"
        facts |= {"blas": signatures("blas"), "cblas": signatures("cblas"), "cblas_convention": convention("cblas")}
        facts["lapack"] = lapack.signatures()
    else:
        entries = "opencl/opencl.c"
        facts |= {"signatures": signatures(mode), "convention": convention(mode)}
        facts |= {"helpers": helpers_of_clblas().values()} if mode == "clblas" else {"absent": absent_from_clblast()}
        public = CLBLAS_HEADERS if mode == "clblas" else {"clblast_c.h": "opencl/opencl.h"}
    real = "double" if variant.results["real_as_double"] else "float"
    private = {
        "entries.c": render("fortran_iface", f"{entries}.fypp", **facts),
        "variant.h": f'#define VARIANT_ABI "{variant.abi}"\n#define VARIANT_REAL_RESULT {real}\n',
    }
    return private, {name: render("fortran_iface", f"{source}.fypp", **facts) for name, source in public.items()}
