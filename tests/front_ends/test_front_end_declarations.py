"""The names that each C interface exports, and what its header says of them."""

import ctypes
import re
from pathlib import Path

import debian_clblast
import pytest
from built import folder

from support.programs import succeed

KINDS = {
    "size": "size_t",
    "scratch": "cl_mem",
    "place": "cl_mem, size_t",
    "vector": "cl_mem, size_t, int",
    "matrix": "cl_mem, size_t, size_t",
    "order": "clblasOrder",
    "trans": "clblasTranspose",
    "uplo": "clblasUplo",
    "diag": "clblasDiag",
    "side": "clblasSide",
}
SCALARS = {
    "S": {"scalar": "float", "real": "float"},
    "D": {"scalar": "double", "real": "double"},
    "C": {"scalar": "FloatComplex", "real": "float"},
    "Z": {"scalar": "DoubleComplex", "real": "double"},
}
CLBLAS_OTHERS = {
    "clblasSetup": "clblasStatus(void)",
    "clblasTeardown": "void(void)",
    "clblasGetVersion": "clblasStatus(cl_uint *, cl_uint *, cl_uint *)",
    "clblasAddScratchImage": "cl_ulong(cl_context, size_t, size_t, clblasStatus *)",
    "clblasRemoveScratchImage": "clblasStatus(cl_ulong)",
    "clblasMatrixSizeInfo": "clblasStatus(clblasOrder, 4, size_t *, size_t *)",
    "clblasCreateMatrix": "cl_mem(cl_context, clblasOrder, 4, size_t *, size_t *, cl_int *)",
    "clblasCreateMatrixWithLd": "cl_mem(cl_context, clblasOrder, 4, size_t *, cl_int *)",
    "clblasCreateMatrixFromHost": "cl_mem(cl_context, clblasOrder, 4, void *, 2, "
    "cl_command_queue, cl_uint, const cl_event *, cl_int *)",
}
# Here and above, a number stands for that many size_t. The queue, the wait list and an Async twin's event follow.
CLBLAS_MOVES = {
    "FillVector": "2, cl_mem, 1, const void *",
    "FillMatrix": "clblasOrder, 1, cl_mem, 4, const void *",
    "FillSubMatrix": "clblasOrder, 1, cl_mem, 8, const void *",
} | {
    verb + shape: parameters.format(*ends)
    for verb, ends in {
        "Write": ("const void *", "cl_mem"),
        "Read": ("cl_mem", "void *"),
        "Copy": ["cl_mem"] * 2,
    }.items()
    for shape, parameters in {
        "Vector": "2, {}, 1, {}, 1",
        "Matrix": "clblasOrder, 3, {}, 2, {}, 2",
        "SubMatrix": "clblasOrder, 1, {}, 6, {}, 8",
    }.items()
}
NOT_IMPLEMENTED, NO_HALF_PRECISION = -1024, -2045


def exports(mode, library):
    listing = succeed("nm", "-D", "--defined-only", folder(mode, "-L") / library).stdout
    return set(re.findall(r" T (\w+)", listing))


def accept(source, *options, language="c"):
    command = ["gcc", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-DCL_TARGET_OPENCL_VERSION=120", *options]
    succeed(*command, "-x", language, "-", input=source)


def clblas_types():
    types = dict(CLBLAS_OTHERS)
    for names, kinds in re.findall(r"^(\w.*): (.*)", Path(__file__).with_name("clblas_routines.txt").read_text(), re.M):
        for name in names.split():
            parameters = ", ".join((KINDS | SCALARS[name.lstrip("i")[0]])[kind] for kind in kinds.split())
            queueing = "cl_uint, cl_command_queue *, cl_uint, const cl_event *, cl_event *"
            types[f"clblas{name}"] = f"clblasStatus({parameters}, {queueing})"
    for name, parameters in CLBLAS_MOVES.items():
        start = f"clblasStatus({parameters}, cl_command_queue, cl_uint, const cl_event *"
        types |= {f"clblas{name}": f"{start})", f"clblas{name}Async": f"{start}, cl_event *)"}
    types["clblasFillSubMatrixAsync"] = types["clblasFillSubMatrixAsync"].replace("8", "4, int, int, 2")
    return {name: re.sub(r"\b\d\b", lambda n: ", ".join(["size_t"] * int(n[0])), kind) for name, kind in types.items()}


def test_clblas_exports_its_177_names():
    """Its header has 174; its library adds the two for scratch images, and clblasFillMatrixAsync."""
    assert len(clblas_types()) == 177
    assert exports("clblas", "libclBLAS.so.2") == set(clblas_types())


def test_clblas_header_has_the_right_types_and_constants():
    facts = [f"__builtin_types_compatible_p(__typeof__({name}), {kind})" for name, kind in clblas_types().items()]
    for enumeration in ("RowMajor ColumnMajor", "NoTrans Trans ConjTrans", "Upper Lower", "Unit NonUnit", "Left Right"):
        facts += [f"clblas{name} == {value}" for value, name in enumerate(enumeration.split())]
    own = (
        "NotImplemented NotInitialized InvalidMatA InvalidMatB InvalidMatC InvalidVecX InvalidVecY InvalidDim "
        "InvalidLeadDimA InvalidLeadDimB InvalidLeadDimC InvalidIncX InvalidIncY InsufficientMemMatA "
        "InsufficientMemMatB InsufficientMemMatC InsufficientMemVecX InsufficientMemVecY"
    )
    facts += [f"clblas{name} == {value}" for value, name in enumerate(own.split(), -1024)]
    borrowed = (
        "SUCCESS INVALID_VALUE INVALID_COMMAND_QUEUE INVALID_CONTEXT INVALID_MEM_OBJECT INVALID_DEVICE "
        "INVALID_EVENT_WAIT_LIST OUT_OF_RESOURCES OUT_OF_HOST_MEMORY INVALID_OPERATION COMPILER_NOT_AVAILABLE "
        "BUILD_PROGRAM_FAILURE"
    )
    facts += [f"clblas{name.title().replace('_', '')} == CL_{name}" for name in borrowed.split()]
    assertions = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    accept(f"#include <clBLAS.h>\n{assertions}", f"-I{folder('clblas', '-I')}")


def test_the_earlier_header_has_every_routine_under_its_earlier_name():
    """Seven families had no matrix offsets, which their twins that end in Ex then brought."""
    facts = ["clAmdBlasVersionMajor == 2", "clAmdBlasConjTrans == 2", "clAmdBlasInvalidDim == -1017"]
    for name, kind in clblas_types().items():
        earlier = name.replace("clblas", "clAmdBlas")
        if re.search("(gemv|symv|gemm|trmm|trsm|syrk|syr2k)$", name):
            facts.append(f"__builtin_types_compatible_p(__typeof__({earlier}Ex), {kind})")
            kind = kind.replace("cl_mem, size_t, size_t", "cl_mem, size_t")
        if not re.search("Vector|Matrix", name):
            facts.append(f"__builtin_types_compatible_p(__typeof__({earlier}), {kind.replace('clblas', 'clAmdBlas')})")
    assert len(facts) == 3 + 175
    assertions = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    accept(f"#include <clAmdBlas.h>\n{assertions}", f"-I{folder('clblas', '-I')}")


def test_clblast_exports_all_of_debians_header():
    wanted = set(re.findall(r"(CLBlast\w+)\(", debian_clblast.HEADER.read_text()))
    left_out = {f"CLBlast{name}" for name in ("Csscal", "Zdscal", "Csrot", "Zdrot", "Crotg", "Zrotg")}
    assert len(wanted) > 230
    assert exports("clblast", "libclblast.so.1") == wanted | left_out


def test_what_clblast_alone_computes_returns_its_status_for_that():
    library = ctypes.CDLL(folder("clblast", "-L") / "libclblast.so.1")
    others = debian_clblast.prototypes(computed=False)
    statuses = {name: library[name](*[None] * len(parameters)) for name, parameters in others.items()}
    assert statuses.pop("CLBlastOverrideParameters") == 0
    assert len(statuses) >= 50
    assert statuses == {
        name: NO_HALF_PRECISION if re.match("CLBlasti?H", name) else NOT_IMPLEMENTED for name in statuses
    }


def test_clblast_header_agrees_with_debians():
    """C refuses a second declaration of another type."""
    ours = (folder("clblast", "-I") / "clblast_c.h").read_text()
    declarations = re.findall(r"^CLBlastStatusCode CLBlast.*", ours, re.M)
    constants = dict(re.findall(r"(CLBlast\w+) += +(-?\d+)", ours))
    theirs = re.findall(r"(CLBlast\w+) *= +(-?\d+)", debian_clblast.HEADER.read_text())
    assert constants == dict(theirs)
    assert len(declarations) > 240
    accept("\n".join([f'#include "{debian_clblast.HEADER}"', *declarations]))


@pytest.mark.parametrize("language", ["c -std=c89", "c -std=c11", "c++ -std=c++98", "c++ -std=c++17"])
@pytest.mark.parametrize(
    ("mode", "headers"),
    [
        ("device", "cublas.h fortran_common.h fortran.h"),
        ("thunking", "cublas.h fortran_common.h fortran_thunking.h"),
        ("clblas", "clBLAS.h clBLAS-complex.h clBLAS.version.h clAmdBlas.h clAmdBlas.version.h"),
        ("clblast", "clblast_c.h"),
    ],
)
def test_headers_compile_alone_and_together(mode, headers, language):
    language, standard = language.split()
    for chosen in (*([header] for header in headers.split()), headers.split() * 2):
        source = "".join(f'#include "{folder(mode, "-I") / header}"\n' for header in chosen)
        accept(source, standard, language=language)


def test_legacy_c_has_a_twin_of_each_legacy_fortran_name():
    names = exports("device", "libclublas_device.so.1")
    in_c = {name.lower() for name in names if re.fullmatch("cublas[A-Z].*", name)}
    assert len(in_c) == 160
    assert in_c <= {name.replace("_", "") for name in names if name.startswith("cublas_")}
