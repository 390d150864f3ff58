"""Generates cuda mode's sources, headers and Fortran modules, for the whole or for each of NVIDIA's libraries."""

import math
import re
from functools import cache

from clublas.build import cuda_fortran, cuda_types
from clublas.build.cuda_functions import TRANSFERS, functions
from clublas.build.signatures import Signature, convention, signatures
from clublas.build.variants import Variant, manglings
from clublas.resources import folder, render
from clublas.spec.cuda import expand, library
from clublas.spec.device_properties import struct_fields
from clublas.spec.table import offered_by

VERSIONS = (12, 13)
HEADER_VERSION = 12  # 13 drops fields and changes signatures that most codes still use
PARTS = ("cudart", "cublas", "cublasLt", "cusolver")
USUAL = Variant("cuda")


def legacy_c() -> list[Signature]:
    """The transfers have the same names beside handles, and are theirs."""
    return [signature for signature in signatures("cublas") if signature.routine.name not in TRANSFERS]


def _runtime_entries(version: int) -> dict[str, str]:
    """The names that lead to Python, each with the function of cudart.c.fypp that defines it."""
    runtime = library("cudart")
    entries = {name: re.sub("_ptsz|_ptds", "", name) + "_entry" for name in runtime.names("aliases")}
    entries |= {name: f"{name}_entry" for name in runtime.table["served"]}
    special = runtime.table["defined_by"]["both"] | runtime.table["defined_by"][str(version)]
    return entries | {name: function for pattern, function in special.items() for name in expand(pattern)}


def _render(template: str, **facts: object) -> str:
    tables: dict[str, object] = {
        "library": library,
        "functions": functions,
        "expand": expand,
        "struct_fields": struct_fields,
    }
    interface = "cusolver" if template == "cuda/cusolver.c" else "handle"
    tables |= {"types": cuda_types, "math": math}
    return render("fortran_iface", f"{template}.fypp", convention=convention(interface), **tables, **facts)


def source(name: str, version: int) -> str:
    """It is compiled beside `headers`."""
    return _render(f"cuda/{name}.c", version=version, entries=_runtime_entries(version))


def soname(part: str, version: int) -> str:
    """NVIDIA's, which is its symbol version too. cuSOLVER's number is one behind CUDA's."""
    return f"lib{part}.so.{version - (part == 'cusolver')}"


@cache
def headers(variant: Variant = USUAL) -> dict[str, str]:
    """All that users include or compile, by file name."""
    own = sorted(path.stem for path in (folder("fortran_iface") / "cuda/include").glob("*.fypp"))
    templates = {name: f"cuda/include/{name}" for name in own} | {
        "clublas_types.h": "clublas_types.h",
        "fortran.h": "cublas/fortran.h",
        "fortran_common.h": "cublas/fortran_common.h",
        str(variant.module_source): "cublas/module.f90",
    }
    facts = {"variant": variant, "version": HEADER_VERSION, "fortran": signatures("fortran"), "legacy_c": legacy_c()}
    found = {name: _render(template, **facts, f90=cuda_fortran) for name, template in templates.items()}
    return {name: cuda_types.for_nvcc(name, text) for name, text in (found | cuda_types.forwarding_headers()).items()}


def _wrappers() -> dict[str, str]:
    files = {}
    for mode, stem, arrays in ("device", "fortran", "fortran"), ("thunking", "fortran_thunking", "thunking"):
        fortran = signatures("fortran", arrays)
        facts = {"mode": mode, "stem": stem, "variant": USUAL, "abis": manglings()["abi"], "fortran": fortran}
        for suffix in ".c", ".h":
            files[stem + suffix] = render("fortran_iface", f"tree/fortran{suffix}.fypp", **facts)
    return files | {"fortran_common.h": render("fortran_iface", "tree/fortran_common.h.fypp", **facts)}


def tree_files() -> dict[str, str]:
    """The cuda tree's text files, by their paths in it."""
    wrappers = _wrappers()
    files = {f"include/{name}": text for name, text in headers(USUAL).items() if name not in wrappers}
    files |= {f"src/{name}": text for name, text in wrappers.items()}
    files["src/clublas_types.h"] = files["include/clublas_types.h"]  # nvcc compiles those with its own include folder
    release = ".".join(map(str, library("cudart").table["version"][str(HEADER_VERSION)]))
    return files | {"version.txt": f"CUDA Version {release}\n"}  # by which CMake knows a toolkit that has no nvcc


def offered(part: str, version: int) -> set[str]:
    """The exported names that work."""
    names = {function.symbol for function in functions(part)} | set(library(part).names("ignored"))
    if part == "cudart":
        of_headers = set(_runtime_entries(HEADER_VERSION))
        return names - of_headers | {*_runtime_entries(version), *library(part).names("registrations")}
    if part == "cublas":
        names |= {"cublasSetKernelStream", "cublasGetVersion", *(signature.symbol for signature in legacy_c())}
        for routine in offered_by("fortran"):
            names |= {f"clublas_{mode}_{routine.name}" for mode in ("device", "thunking")}
            names |= {symbol for symbol, _ in USUAL.spellings(f"cublas_{routine.name}")}
    return names
