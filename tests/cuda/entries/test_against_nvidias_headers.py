"""Our headers say what NVIDIA's say. NVIDIA_INCLUDE lists the include folders of one toolkit, 12.9 or later."""

import os
import re

import pytest

from clublas.build import cuda
from support.programs import flags, succeed

FOLDERS = [f"-I{folder}" for folder in os.environ.get("NVIDIA_INCLUDE", "").split(":") if folder]
pytestmark = [pytest.mark.long, pytest.mark.skipif(not FOLDERS, reason="set NVIDIA_INCLUDE; the toolkit is gigabytes")]

INCLUDES = "#include <cuda_runtime_api.h>\n#include <cusolverDn.h>\n"
PROBE = """
#include <cstdio>
#include <typeinfo>
#define VALUE(x) std::printf(#x " %lld\\n", (long long)(x));
#define TYPE(x) std::printf(#x " %s %zu %zu\\n", typeid(x).name(), sizeof(x), alignof(x));
#define FIELD(type, x) std::printf(#x " %s %zu\\n", typeid(decltype(type::x)).name(), offsetof(type, x));
"""
CHANGED_IN_13 = "cudaThread|cudaMemPrefetchAsync|cudaGetDeviceProperties|cudaDeviceProp|cudaDevAttr|TYPE.cudaPointer"


def in_their_version(lines):
    version = succeed("gcc", "-E", "-P", *FOLDERS, "-", input=f"{INCLUDES}CUDART_VERSION").stdout.split()[-1]
    return [line for line in lines if int(version) < 13000 or not re.search(CHANGED_IN_13, line)]


def text_of(names):
    return "".join(cuda.headers()[f"{name}.h"] for name in names.split())


def test_constants_types_and_layouts(tmp_path):
    """One program prints the same when built on either."""
    text = text_of("driver_types library_types vector_types cuComplex cublas_api cusolver_common cusolverDn")
    lines = [f"VALUE({name})" for name in re.findall(r"^(?:  |#define )(\w+) (?:= |\([-(\d])", text, re.MULTILINE)]
    lines += [f"TYPE({name})" for name in re.findall(r"^(?:}|typedef.*) \*?(\w+);$", text, re.MULTILINE)]
    for struct, body in re.findall(r"typedef struct (cuda\w+) {\n(.*?)}", text, re.DOTALL):
        lines += [f"FIELD({struct}, {name})" for name in re.findall(r"(\w+)(?:\[\d+\])?;", body)]
    assert len(lines) > 500
    source, outputs = "\n".join([INCLUDES, PROBE, "int main() {", *in_their_version(lines), "}"]), []
    for options in [flags("--mode", "cuda")[0]], FOLDERS:
        succeed("g++", "-w", *options, "-xc++", "-", "-o", tmp_path / "probe", input=source)
        outputs.append(succeed(tmp_path / "probe").stdout.splitlines())
    assert [(ours, theirs) for ours, theirs in zip(*outputs, strict=True) if ours != theirs] == []


def redeclare(includes, text, least):
    """C refuses a name that they lack, and a second declaration that differs."""
    prototypes = re.findall(r"^(?!typedef|.*ANYTHING)\w[\w *]+\(.*\);$", text, re.MULTILINE)
    lines = [
        f"void *const has_{name} = {name}; {line}" for line in prototypes for name in re.findall(r"(\w+)\(", line)[:1]
    ]
    assert len(lines) > least
    lines += [f'_Static_assert(sizeof QUOTE({name}) == sizeof "{symbol}", "");' for name, symbol in macros(text)]
    defines = "#define CLUBLAS_DEFAULT(x)", "#define TEXT(x) #x", "#define QUOTE(x) TEXT(x)"
    tags = "struct cudaDeviceProp", "struct cudaPointerAttributes", "enum cudaMemcpyKind", "enum cudaDeviceAttr"
    typedefs = [f"typedef {tag} {tag.split()[1]};" for tag in tags]  # which C lacks with theirs
    source = "\n".join([includes, *defines, *typedefs, *in_their_version(lines)])
    succeed("gcc", "-fsyntax-only", *FOLDERS, "-xc", "-", input=source)


def macros(text):
    return re.findall(r"#define (\w+) (\w+_v2\w*)", text)


def test_functions():
    redeclare(INCLUDES, text_of("cuda_runtime_api cublas_api cublas_v2 cusolverDn"), 500)


def test_the_legacy_functions():
    """Our subroutines return a status, and our cublasFree takes any pointer."""
    text = re.sub(r"^int (?!cublasI)", "void ", text_of("cublas"), flags=re.MULTILINE)
    redeclare("#include <cublas.h>", text.replace("cublasFree(const ", "cublasFree("), 150)
