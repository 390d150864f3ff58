"""What each library is compiled from, and the headers and Fortran module that its users include.

A source names the plainest variant that it suits, so that the conventions share all that they can.
"""

import contextlib
import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from clublas import unit
from clublas.build import cuda, lapack, layout, toolchain
from clublas.build.absent import absent_from_clblast
from clublas.build.renamings import renamings
from clublas.build.signatures import Signature, convention, signatures
from clublas.build.variants import Variant
from clublas.resources import folder, render
from clublas.spec.clblas_helpers import helpers_of_clblas
from clublas.spec.cuda import library

IFACE = folder("fortran_iface")
TO_CORE_FROM_TREE = "/../../lib"
CLBLAS_HEADERS = {
    "clBLAS.h": "opencl/opencl.h",
    "clBLAS-complex.h": "opencl/clblas_complex.h",
    "clBLAS.version.h": "opencl/clblas_version.h",
    "clAmdBlas.h": "opencl/clamdblas.h",
    "clAmdBlas.version.h": "opencl/clamdblas_version.h",
}
TEMPLATE_FOLDERS = {
    "device": ("cublas",),
    "thunking": ("cublas",),
    "cuda": ("cublas", "cuda"),
    "blas": ("blas",),
    "clblas": ("opencl",),
    "clblast": ("opencl",),
}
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


@dataclass(frozen=True)
class Source:
    """A C file. It is compiled again when its options or the files among its `inputs` change."""

    name: str
    text: Callable[[], str] = field(compare=False)
    inputs: tuple[Path, ...]
    options: tuple[str, ...]
    variant: Variant | None = None  # whose headers it includes


def _c_string(text: str) -> str:
    return '"' + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in os.fsencode(text)) + '"'


def _defines(**texts: str) -> tuple[str, ...]:
    return tuple(f"-D{name}={_c_string(text)}" for name, text in texts.items())


def _plain(path: Path, *options: str) -> Source:
    inputs = path, *path.parent.glob("*.h"), *IFACE.glob("*.h")
    text = partial(path.read_text, encoding="utf-8")
    return Source(f"{path.parent.name}_{path.stem}", text, inputs, (*options, f"-I{path.parent}"))


def core() -> list[Source]:
    facts = _defines(
        PYTHON_VERSION=toolchain.VERSION,
        LIBPYTHON=f"libpython{toolchain.CONFIG['LDVERSION']}.so.1.0",
        MULTIARCH=toolchain.CONFIG.get("MULTIARCH") or "",
        BRIDGE_FILE=layout.BRIDGE,
        RECORD_FILE=layout.RECORD,
    )
    files = [_plain(path, "-O2", "-fvisibility=hidden", *facts) for path in sorted((IFACE / "core").glob("*.c"))]
    identity = "const char clublas_core_build[] = BUILD_ID;\n"
    return [*files, Source("build_id", lambda: identity, (), _defines(BUILD_ID=unit.build_id()))]


def bridge() -> Source:
    def text() -> str:
        import cffi

        builder, made = cffi.FFI(), io.StringIO()
        builder.embedding_api("int clublas_serve(const char *request, size_t size, char *reply);")
        source, boot = ((IFACE / "bridge" / name).read_text(encoding="utf-8") for name in ("bridge.c", "boot.py"))
        builder.set_source("_clublas_bridge", f"#define BOOT_SCRIPT {_c_string(boot)}\n{source}", py_limited_api=False)
        builder.embedding_init_code(BRIDGE_SCRIPT)
        with contextlib.redirect_stdout(io.StringIO()):
            builder.emit_c_code(made)  # type: ignore[arg-type]
        return made.getvalue()

    options = "-O2", "-DNDEBUG", "-D_CFFI_NO_LIMITED_API", f"-I{toolchain.python_headers()}"
    return Source("bridge", text, (*(IFACE / "bridge").glob("*.*"), Path(__file__)), options)


def redirect() -> Source:
    return _plain(IFACE / "tree" / "redirect.c", "-O1")


def _core_functions() -> list[str]:
    return list(dict.fromkeys(re.findall(r"\bclublas_core_\w+(?=\()", (IFACE / "call.h").read_text(encoding="utf-8"))))


def connection(in_tree: bool = False) -> Source:
    """What every library of entry points finds the core with."""
    names = ", ".join(f'"{name}"' for name in _core_functions())
    facts = _defines(CORE=unit.CORE, BUILD_ID=unit.build_id(), UP=TO_CORE_FROM_TREE if in_tree else "")
    source = _plain(IFACE / "connect.c", "-O2", "-fvisibility=hidden", f"-DCORE_FUNCTIONS={names}", *facts)
    return replace(source, name="connect_tree" if in_tree else "connect")


def private_headers(variant: Variant) -> dict[str, str]:
    real = "double" if variant.results["real_as_double"] else "float"
    calls = (f"#define {name} FROM_CORE({name}, {index})\n" for index, name in enumerate(_core_functions()))
    rows = (f'{{"{each.prefix}", "{each.suffix}", "{each.name("dgemm_")}"}}' for each in renamings())
    return {
        "renamings.h": f"#define RENAMINGS {', '.join(rows)}\n",
        "variant.h": f'#define VARIANT_ABI "{variant.abi}"\n#define VARIANT_REAL_RESULT {real}\n',
        "core_functions.h": "".join(calls),
    }


def templates(mode: str) -> tuple[Path, ...]:
    """All that a mode's generated files come from."""
    own = (path for name in TEMPLATE_FOLDERS[mode] for path in (IFACE / name).rglob("*"))
    return *(path for path in (*IFACE.iterdir(), *own) if path.suffix in (".h", ".fypp")), *unit.generators()


def _entries(name: str, variant: Variant, text: Callable[[], str], *more_inputs: Path) -> Source:
    options = "-O2" if variant.mode == "blas" else "-O1", "-fvisibility=hidden", "-DENTRY_POINTS", f"-I{IFACE}/blas"
    aligned = "-DCLUBLAS_ALIGNED(bytes)="  # a caller's complex number is aligned as its parts are
    inputs = *templates(variant.mode), *more_inputs
    return Source(f"{variant.name}_{name}", text, inputs, (*options, aligned), variant)


def _generated(name: str, template: str, variant: Variant, **facts: object) -> Source:
    statuses = library("cublas").statuses
    text = partial(render, "fortran_iface", f"{template}.fypp", variant=variant, statuses_of_cublas=statuses, **facts)
    return _entries(name, variant, text)


def _by_result(variant: Variant) -> list[tuple[str, Variant, Callable[[list[Signature]], list[Signature]]]]:
    """The ABI changes only how functions return. Each half has a name, a variant, and a filter of signatures."""
    return [
        ("subroutines", replace(variant, abi="gfortran"), lambda all: [s for s in all if not s.routine.result]),
        ("functions", variant, lambda all: [s for s in all if s.routine.result]),
    ]


def _legacy(variant: Variant) -> list[Source]:
    """The cublas_* names, and legacy CUBLAS for C."""
    fortran = signatures("fortran", "thunking" if variant.mode == "thunking" else "fortran")
    thunking = signatures("fortran", "thunking") if variant.mode == "cuda" else []
    source = partial(_generated, template="cublas/cublas.c", fortran=fortran, defined=[], thunking=[], legacy_c=[])
    found = [
        source(name, variant=plainest, defined=among(fortran), thunking=among(thunking))
        for name, plainest, among in _by_result(variant)
    ]
    if variant.mode != "thunking":
        legacy_c = cuda.legacy_c() if variant.mode == "cuda" else signatures("cublas")
        found.append(source("c", variant=replace(variant, abi="gfortran"), legacy_c=legacy_c))
    return found


def _blas(variant: Variant) -> list[Source]:
    source = partial(
        _generated, template="blas/blas.c", blas=[], cblas=[], lapack=[], cblas_convention=convention("cblas")
    )
    plain, routing = replace(variant, abi="gfortran"), sorted((IFACE / "blas").glob("*.c"))
    return [
        *(
            source(name, variant=plainest, blas=among(signatures("blas")))
            for name, plainest, among in _by_result(variant)
        ),
        source("cblas", variant=plain, cblas=signatures("cblas")),
        source("lapack", variant=plain, lapack=lapack.signatures()),
        *(
            source(
                each.name("names"),
                variant=Variant("blas", integer_bytes=each.integer_bytes),
                blas=each.of(signatures("blas")),
                cblas=each.of(signatures("cblas")),
                lapack=each.of(lapack.signatures()),
            )
            for each in renamings()
        ),
        *(_entries(path.name, variant, partial(path.read_text, encoding="utf-8"), path) for path in routing),
    ]


def cuda_part(part: str, version: int, variant: Variant = cuda.USUAL) -> list[Source]:
    """Of one of NVIDIA's libraries."""
    own = _entries(f"{part}_{version}", cuda.USUAL, partial(cuda.source, part, version))
    if part != "cublas":
        return [own]
    return [_entries("routines", cuda.USUAL, partial(cuda.source, "cublas_routines", version)), own, *_legacy(variant)]


def of_variant(variant: Variant) -> list[Source]:
    mode = variant.mode
    if mode == "cuda":
        return [source for part in cuda.PARTS for source in cuda_part(part, cuda.HEADER_VERSION, variant)]
    if variant.takes_opencl_buffers:
        return [_generated("entries", "opencl/opencl.c", variant, **_opencl_facts(mode))]
    return _blas(variant) if mode == "blas" else _legacy(variant)


def _opencl_facts(mode: str) -> dict[str, object]:
    own = {"helpers": helpers_of_clblas().values()} if mode == "clblas" else {"absent": absent_from_clblast()}
    return {"signatures": signatures(mode), "convention": convention(mode), **own}


def public_headers(variant: Variant) -> dict[str, str]:
    """What users include or compile, by file name."""
    mode = variant.mode
    if mode == "cuda":
        return cuda.headers(variant)
    facts: dict[str, object] = {"variant": variant, "statuses_of_cublas": library("cublas").statuses}
    public = {"clublas_types.h": "clublas_types.h"}
    if variant.takes_opencl_buffers:
        facts |= _opencl_facts(mode)
        public = CLBLAS_HEADERS if mode == "clblas" else {"clblast_c.h": "opencl/opencl.h"}
    elif mode != "blas":
        facts["fortran"] = signatures("fortran", "fortran" if mode == "device" else mode)
        facts["legacy_c"] = signatures("cublas") if mode == "device" else []
        public |= {"fortran_common.h": "cublas/fortran_common.h", f"clublas_{mode}.f90": "cublas/module.f90"}
        public |= {"cublas.h": "cublas/cublas.h"}
        public |= {"fortran.h" if mode == "device" else "fortran_thunking.h": "cublas/fortran.h"}
    return {name: render("fortran_iface", f"{source}.fypp", **facts) for name, source in public.items()}
