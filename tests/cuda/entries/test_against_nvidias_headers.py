"""Our headers say what NVIDIA's say. NVIDIA_INCLUDE lists the include folders of one toolkit, 12.9 or 13.0, if it is
not in /usr/local/cuda."""

import os
import re
from pathlib import Path

import pytest

from clublas.build import cuda
from support.programs import flags, messages, succeed

TOOLKIT = Path("/usr/local/cuda")
PLACES = os.environ.get("NVIDIA_INCLUDE", str(TOOLKIT / "include")).split(":")
FOLDERS = [f"-I{folder}" for folder in PLACES]
PRESENT = [
    header
    for header in ("cuda_runtime.h", "cuda_profiler_api.h", "cublas_v2.h", "cublasXt.h", "cusolverDn.h")
    if any(Path(folder, header).exists() for folder in PLACES)
]
pytestmark = pytest.mark.skipif(not PRESENT, reason="set NVIDIA_INCLUDE; the toolkit is gigabytes")
needs_libraries = pytest.mark.skipif("cusolverDn.h" not in PRESENT, reason="the toolkit has only its runtime")
NAME = r"\b(?:cuda|cublas|cusolver|cu[A-Z]|CU|make_)\w*"
# A parameter, helpers of their own macros, and macros for functions that do not exist.
NOT_FOR_PROGRAMS = r"cudaVersion|CUDART_DEVICE|CUSOLVER_DEPRECATED_|cublas.rotm?g_64"

INCLUDES = "#include <cuda_runtime_api.h>\n#include <cusolverDn.h>\n#include <cublasXt.h>\n"
PROBE = """
#include <cstdio>
#include <typeinfo>
#define VALUE(x) std::printf(#x " %lld\\n", (long long)(x));
#define TYPE(x) std::printf(#x " %s %zu %zu\\n", typeid(x).name(), sizeof(x), alignof(x));
#define FIELD(type, x) std::printf(#x " %s %zu\\n", typeid(decltype(type::x)).name(), offsetof(type, x));
"""
CHANGED_IN_13 = (
    r"cudaThread|cudaMemAdvise\(|cudaMemPrefetchAsync|cudaGetDeviceProperties|cudaDeviceProp"
    r"|TYPE.cuda(Pointer|(Resource|External)\w*Desc)"
)


def in_their_version(lines, includes=INCLUDES):
    """Our headers have the names of both versions, and the layouts of 12."""
    version = succeed("gcc", "-E", "-P", *FOLDERS, "-", input=f"{INCLUDES}CUDART_VERSION").stdout.split()[-1]
    theirs = names_in(includes) - {"cudaDevAttrMax"}
    lines = [line for line in lines if theirs.issuperset(re.findall(NAME, line))]
    return [line for line in lines if int(version) < 13000 or not re.search(CHANGED_IN_13, line)]


def text_of(names):
    return "".join(cuda.headers()[f"{name}.h"] for name in names.split())


def names_in(source):
    """All that begin as CUDA's do, in the toolkit's own headers but those for half precision."""
    found, is_theirs = set(), False
    for line in succeed("g++", "-E", "-dD", *FOLDERS, "-xc++", "-", input=source).stdout.splitlines():
        if place := re.match(r'# \d+ "(.*?)"', line):
            is_theirs = place[1].startswith(tuple(PLACES)) and not re.search("_(fp|bf)16", place[1])
        elif line.startswith("#undef"):
            found.discard(line.split()[1])
        elif is_theirs:
            code = line.split()[1].partition("(")[0] if line.startswith("#define") else re.sub('".*?"', "", line)
            found.update(re.findall(NAME, code))
    return found


def test_all_that_they_declare_can_be_named():
    source = "".join(f"#include <{header}>\n" for header in PRESENT)
    names = sorted(name for name in names_in(source) if not re.fullmatch(NOT_FOR_PROGRAMS, name))
    assert len(names) > 1000
    uses = "".join(f"#ifndef {name}\nnamespace probe {{ using ::{name}; }}\n#endif\n" for name in names)
    succeed("g++", "-fsyntax-only", flags("--mode", "cuda")[0], "-xc++", "-", input=source + uses)


@pytest.mark.skipif(not (TOOLKIT / "bin/nvcc").exists(), reason="there is no nvcc of NVIDIA's")
def test_their_nvcc_takes_our_flags_and_headers(tmp_path):
    """It has its own runtime's headers, whose structs and signatures may be those of CUDA 13."""
    source, program = Path(__file__).with_name("with_nvcc.cu"), tmp_path / "program"
    succeed(TOOLKIT / "bin/nvcc", source, *flags("--mode", "cuda"), "-o", program)
    assert messages(succeed(program)) == []


@needs_libraries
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
    differences = [f"{ours}, not {theirs}" for ours, theirs in zip(*outputs, strict=True) if ours != theirs]
    assert not differences, "\n".join(differences)


def redeclare(includes, text, least):
    """C refuses a name that they lack, and a second declaration that differs."""
    prototypes = re.findall(r"^(?!typedef|.*ANYTHING|int cublasXerbla)\w[\w *]+\(.*\);$", text, re.MULTILINE)
    lines = [
        f"void *const has_{name} = {name}; {line}" for line in prototypes for name in re.findall(r"(\w+)\(", line)[:1]
    ]
    assert len(lines) > least
    lines += [f'_Static_assert(sizeof QUOTE({name}) == sizeof "{symbol}", "");' for name, symbol in macros(text)]
    defines = "#define CLUBLAS_DEFAULT(x)", "#define TEXT(x) #x", "#define QUOTE(x) TEXT(x)"
    tags = re.findall(r"^(?:typedef )?((?:enum|struct) cuda\w+)(?<!_t) {", text_of("driver_types"), re.MULTILINE)
    # C lacks these with theirs.
    typedefs = [f"typedef {tag} {tag.split()[1]};" for tag in tags if f"{tag.split()[1]} " in text]
    source = "\n".join([includes, *defines, *typedefs, *in_their_version(lines, includes)])
    succeed("gcc", "-fsyntax-only", *FOLDERS, "-xc", "-", input=source)


def macros(text):
    return re.findall(r"#define (\w+) (\w+_v2\w*)", text)


@needs_libraries
def test_functions():
    redeclare(INCLUDES, text_of("cuda_runtime_api cublas_api cublas_v2 cusolverDn"), 500)


@needs_libraries
def test_the_legacy_functions():
    """Our subroutines return a status, and our cublasFree takes any pointer."""
    text = re.sub(r"^int (?!cublasI)", "void ", text_of("cublas"), flags=re.MULTILINE)
    redeclare("#include <cublas.h>", text.replace("cublasFree(const ", "cublasFree("), 150)
