"""cuda mode's functions as Fortran declares them."""

import re
import textwrap
from collections.abc import Iterator

from clublas.build.cuda_functions import Function, Parameter, Place, functions

COLUMNS = 120  # Fortran allows 132
NUMBERS = {
    "float": "real(c_float)",
    "double": "real(c_double)",
    "cuComplex": "complex(c_float_complex)",
    "cuDoubleComplex": "complex(c_double_complex)",
}
INTEGERS = {"int": "integer(c_int)", "int64_t": "integer(c_int64_t)"}
ADDRESSES = "cudaStream_t cudaEvent_t cublasHandle_t cusolverDnHandle_t cusolverDnParams_t syevjInfo_t gesvdjInfo_t"
# The modules leave out a function that takes or returns one of these.
ONLY_IN_C = re.compile(
    r"char \*\w|int \*\*|cuda(MemPool|MemLocation|LaunchAttribute|Graph|Channel)|Callback|BitCountPointer|Xt|Grouped"
)
TYPES = {
    **NUMBERS,
    **INTEGERS,
    **dict.fromkeys((*ADDRESSES.split(), "void *", "const char *"), "type(c_ptr)"),
    **{struct: f"type({struct})" for struct in ("cudaDeviceProp", "cudaPointerAttributes", "cudaUUID_t")},
    "size_t": "integer(c_size_t)",
    "long": "integer(c_long)",
    **dict.fromkeys(("long long", "unsigned long long"), "integer(c_long_long)"),
    **dict.fromkeys(("char", "signed char"), "character(c_char)"),
}
# A generic tells an array of any type from an address by its rank alone, and a scalar by its type.
HOST_DATA = [
    *(("type(*)", f"({'1, ' * (rank - 1)}*)") for rank in (1, 2, 3, 4)),
    *((kind, "") for kind in (*NUMBERS.values(), *INTEGERS.values())),
]


def declared(part: str) -> list[Function]:
    return [
        function for function in functions(part) if not ONLY_IN_C.search(f"{function.symbol} {function.declaration}")
    ]


def fortran_type(c_type: str) -> str:
    """Enumerations and unsigned integers are int."""
    return TYPES.get(c_type, TYPES["int"])


def _target(parameter: Parameter) -> str:
    return parameter.type.removeprefix("const ").removesuffix("*").strip()


def _dummy(parameter: Parameter) -> str:
    """Its declaration in the bind(C) interface."""
    if parameter.place == Place.HOST:
        return f"{fortran_type(_target(parameter))} :: {parameter.name}"
    return f"{'type(c_ptr)' if parameter.place else fortran_type(parameter.type)}, value :: {parameter.name}"


def declarations(function: Function, on_host: dict[str, str], indent: str) -> str:
    """Of its arguments and its result."""
    lines = [on_host.get(parameter.name) or _dummy(parameter) for parameter in function.parameters]
    return "\n".join(indent + line for line in (*lines, f"{fortran_type(function.returns)} :: returned"))


def _on_host(parameter: Parameter, kind: str, shape: str) -> str:
    return f"{kind}, target{', intent(in)' * parameter.type.startswith('const')} :: {parameter.name}{shape}"


def overloads(function: Function) -> Iterator[dict[str, str]]:
    """For each other way to call it, the declarations of the arguments that are host variables and not addresses."""
    if scalars := [parameter for parameter in function.parameters if parameter.place == Place.POINTER_MODE]:
        for number in NUMBERS if "void" in scalars[0].type else [""]:
            yield {
                p.name: _on_host(p, fortran_type(number or _target(p)), f"({p.length})" * (p.length > 1))
                for p in scalars
            }
    for parameter in function.parameters:
        if parameter.place == Place.EITHER:
            yield from ({parameter.name: _on_host(parameter, *data)} for data in HOST_DATA)


def folded(statement: str) -> str:
    if len(statement) <= COLUMNS:
        return statement
    return " &\n".join(textwrap.wrap(statement, COLUMNS, subsequent_indent=" " * 8, break_long_words=False))
