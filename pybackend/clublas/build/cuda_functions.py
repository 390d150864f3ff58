"""cuda mode's functions as C declares them. The entry points, the headers and the Fortran modules all read these."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from clublas.build.signatures import Signature, convention
from clublas.spec.cuda import Library, library
from clublas.spec.table import Routine, offered_by, routines, spelled

INTERFACES = {"cublas": ("handle", "cublasHandle_t"), "cusolver": ("cusolver", "cusolverDnHandle_t")}
INTEGERS = {4: "int", 8: "int64_t"}
DATA_TYPES = {"s": "CUDA_R_32F", "d": "CUDA_R_64F", "c": "CUDA_C_32F", "z": "CUDA_C_64F"}
TRANSFERS = ("set_vector", "get_vector", "set_matrix", "get_matrix")


class Place(Enum):
    """Where a pointer's target is."""

    HOST = auto()
    ADDRESS = auto()  # on the device, or of no type: the caller holds only an address
    POINTER_MODE = auto()
    EITHER = auto()  # a host array, or any address


PLACES = dict.fromkeys(("scalar", "small"), Place.POINTER_MODE)
PLACES |= dict.fromkeys(("host_status", "host_count"), Place.HOST)
QUERIED = ("elements", "device_bytes", "host_bytes")


class Parameter(NamedTuple):
    type: str
    name: str
    place: Place | None = None  # None if it goes by value
    default: str = ""  # in C++
    length: int = 1  # of what it points to, on the host

    @staticmethod
    def parse(text: str, place: Place = Place.HOST) -> "Parameter":
        declaration, _, default = text.partition(" = ")
        name = re.split(r"[ *]", declaration)[-1]
        kind = declaration.removesuffix(name).strip()
        if kind.endswith("void *") and place == Place.HOST:
            place = Place.EITHER if name in ("dst", "src", "host") else Place.ADDRESS
        return Parameter(kind, name, place if "*" in kind else None, default)

    def __str__(self) -> str:
        return f"{self.type}{' ' * (self.place is None)}{self.name}"


@dataclass(frozen=True)
class Function:
    """One with a `request` sends it to Python. The library's template defines the others."""

    symbol: str
    returns: str
    parameters: tuple[Parameter, ...]
    request: str = ""
    words: tuple[str, ...] = ()  # C expressions
    flops: str = "0"
    index_bytes: int = 4
    outputs: tuple[str, ...] = ()  # of a query for the size of workspace
    choices: tuple[Routine, ...] = ()  # among which its `types` choose
    groups: tuple[str, ...] = ()  # C declarations of group g's arguments, whose lists begin at member `first`

    def __contains__(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.parameters)

    @property
    def declaration(self) -> str:
        return ", ".join(map(str, self.parameters)) or "void"

    @property
    def stream(self) -> str:
        return next((parameter.name for parameter in self.parameters if parameter.type == "cudaStream_t"), "NULL")

    @property
    def types(self) -> list[str]:
        """The arguments that give the precision."""
        return [parameter.name for parameter in self.parameters if parameter.name.endswith("_type")]

    def types_for(self, routine: Routine) -> dict[str, str]:
        """The value of each of those that asks for `routine`."""
        precisions = {argument.name: argument.precision for argument in routine.arguments}
        precisions |= {"result": routine.result_precision or routine.precision, "compute": routine.precision}
        return {name: DATA_TYPES[precisions[name.removesuffix("_type")].letter] for name in self.types}


def _declared(part: Library, symbol: str, row: str | list[str]) -> Function:
    returns, text = (part.table["status"], row) if isinstance(row, str) else row
    return Function(symbol, returns, tuple(Parameter.parse(each) for each in text.split(", ") if each))


def _served(part: Library) -> Iterator[Function]:
    for name, row in part.table.get("served", {}).items():
        function = _declared(part, part.table["renamed"].get(name, name), row)
        words = [parameter.name for parameter in function.parameters]
        has_struct = any(name in function for name in ("properties", "attributes", "wanted"))
        yield replace(function, request=name, words=(*words, "CUDA_MAJOR") if has_struct else tuple(words))


def _settings(part: Library) -> Iterator[Function]:
    for name, row in part.table.get("settings", {}).items():
        handle = INTERFACES[part.name][1]
        prefix = handle.removesuffix("Handle_t")
        yield _declared(part, f"{prefix}Set{name}", f"{handle} handle, {row['type']} value")
        yield _declared(part, f"{prefix}Get{name}", f"{handle} handle, {row['type']} *value".replace("* *", "**"))


def _transfers(part: Library) -> Iterator[Function]:
    for name in TRANSFERS:
        pointers = {"source": "const void *src", "destination": "void *dst"}
        pointers["device"] = "const " * name.startswith("get") + "void *device"
        for index_bytes, suffix in (4, ""), (8, "_64"):
            row = ", ".join(
                pointers.get(a.name, f"{INTEGERS[index_bytes]} {a.name}") for a in routines()[name].arguments
            )
            stem = "cublas" + name.title().replace("_", "")
            plain = _declared(part, stem + suffix, row)
            words = tuple(parameter.name for parameter in plain.parameters)
            yield replace(plain, request=name, words=words)
            queued = _declared(part, f"{stem}Async{suffix}", f"{row}, cudaStream_t stream")
            yield replace(queued, request=f"{name}_async", words=words)


def _words(routine: Routine, signature: Signature, given: set[str], is_typed: bool) -> Iterator[str]:
    """An argument that the function lacks is 0, or its first letter. The size of workspace is sent in bytes."""
    for argument in routine.as_on_handles.arguments:
        name, words = argument.name, signature.words_of[argument.name]
        if routine.workspace and name in ("work", "lwork") and "device_work" in given:
            yield "device_work" if name == "work" else "device_size"
        elif name not in given:
            yield from [f"'{argument.letters[0]}'"] if argument.letters else ["0"] * len(words)
        elif name == "lwork":
            yield f"(int64_t)lwork * {routine.precision.size}"
        elif argument.kind == "number" and not is_typed:
            yield f"{name} && range == CUSOLVER_EIG_RANGE_V ? bits({name}, 0, real_bytes) : 0"
        else:
            yield from words


def _on_handle(part: Library, routine: Routine, form: dict[str, Any], index_bytes: int) -> Function:
    interface, handle = INTERFACES[part.name]
    is_typed = "{P}" in form.get("symbol", "{P}")
    fields = {"integer": form.get("integer", INTEGERS[index_bytes])} | ({} if is_typed else {"type": "void"})
    signature, types = Signature(routine, interface, **fields), convention(interface)["types"]
    parameters = [Parameter(form.get("handle", handle), "handle")]
    element, result = types[routine.precision.letter], ["result"] * bool(routine.result)
    order = form["arguments"].split() if "arguments" in form else [*signature.declared, *result]
    for word in order:
        name, _, const = word.partition(":")
        if name in routine:
            argument = routine[name]
            text = signature.declared[name].removeprefix("const ") if const else signature.declared[name]
            text = text.replace(element, "void") if f"{name}_type" in order else text
            text = f"void *{name}" if argument.kind == "number" and not is_typed else text
            parameter = Parameter.parse(f"{const} {text}", PLACES.get(argument.kind, Place.ADDRESS))
            length = int(argument.shape[0].first) if argument.kind == "small" else 1
            parameters.append(parameter._replace(length=length))
        elif name in result:
            kind = types[routine.result_precision.letter] if routine.result_precision else fields["integer"]
            parameters.append(Parameter(f"{'void' if 'result_type' in order else kind} *", name, Place.POINTER_MODE))
        else:
            kind = "cudaDataType" if name.endswith("_type") else part.table["parameters"][name]
            kind = kind.format(type=element, real=routine.precision.c_real)
            parameters.append(Parameter.parse(f"{kind} {name}", Place.ADDRESS if "work" in name else Place.HOST))
    given = {parameter.name for parameter in parameters}
    words = *_words(routine, signature, given, is_typed), *result
    symbol = spelled(form.get("symbol", signature.symbol), routine.precision, P=routine.precision.letter.upper())
    outputs = tuple(name for name in QUERIED if name in given)
    function = Function(symbol, part.table["status"], tuple(parameters), outputs=outputs, index_bytes=index_bytes)
    if not outputs:
        return replace(function, request=routine.name, words=words, flops=signature.flops)
    return replace(function, request=routine.name, words=words) if routine.workspace else function


def _forms(part: Library, routine: Routine) -> Iterator[dict[str, Any]]:
    rows = {spelled(family, routine.precision): row for family, row in part.table["rows"].items()}
    if rows.get(routine.family) is not False:
        yield rows.get(routine.family, {})
    for form in part.table["forms"]:
        precisions = form.get("precisions", "sdcz") if "{P}" in form["symbol"] else "s"
        if spelled(form["family"], routine.precision) == routine.family and routine.precision.letter in precisions:
            yield form


def _grouped(one: Function) -> Function:
    """From the function for one group. A scalar of no type has `bytes`."""
    handle, *others = one.parameters
    parameters, groups = [handle], []
    for it in others:
        array = Parameter(it.type, f"{it.name}_array", Place.HOST)
        if it.name in (*one.types, "compute"):
            parameters.append(it)
        elif it.place is None:
            parameters += [Parameter(it.type, "groups")] * (it.name == "batch")
            parameters.append(array._replace(type=f"const {it.type} *"))
            groups.append(f"{it} = {array.name}[g]")
        elif it.place is Place.POINTER_MODE:
            parameters.append(array)
            groups.append(f"{it} = (const void *)((const char *){array.name} + g * bytes)")
        else:
            parameters.append(array)
            groups.append(f"{it} = {array.name} + first")
    return replace(one, parameters=tuple(parameters), groups=tuple(groups))


def _of_cublas(part: Library, routine: Routine, form: dict[str, Any]) -> Iterator[Function]:
    choices = [routine]
    if "{P}" not in form.get("symbol", "{P}"):
        choices = [it for it in offered_by("handle") if it.family in (routine.family, form.get("also"))]
    for index_bytes, suffix in (4, ""), (8, "_64"):
        function = _on_handle(part, routine, form, index_bytes)
        if not suffix or function.symbol not in part.names("narrow"):
            function = replace(function, symbol=function.symbol + suffix, choices=tuple(choices))
            yield _grouped(function) if form.get("grouped") else function


def _of_cusolver(part: Library, routine: Routine, form: dict[str, Any]) -> Function:
    if "{P}" in form.get("symbol", "{P}"):
        return replace(_on_handle(part, routine, form, 4), choices=(routine,))
    choices = [it for it in offered_by("cusolver") if it.family == spelled(form["family"], it.precision)]
    return replace(_on_handle(part, routine, form, 8), choices=tuple(choices))


def _xt(part: Library) -> Iterator[Function]:
    for routine in routines().values():
        if routine.family in part.names("xt"):
            symbol = "cublasXt{P}" + routine.family.removesuffix("_into")
            yield _on_handle(part, routine, {"symbol": symbol, "handle": "cublasXtHandle_t", "integer": "size_t"}, 8)


def _routines(part: Library) -> Iterator[Function]:
    for routine in offered_by(INTERFACES[part.name][0]):
        for form in _forms(part, routine):
            if part.name == "cublas":
                yield from _of_cublas(part, routine, form)
            else:
                yield _of_cusolver(part, routine, form)


@cache
def functions(name: str) -> list[Function]:
    """All that the library's header declares."""
    part = library(name)
    found = [_declared(part, symbol, row) for symbol, row in part.table.get("local", {}).items()]
    found += *_served(part), *_settings(part)
    if name == "cublas":
        found += *_transfers(part), *_xt(part)
    if name in INTERFACES:
        found += _routines(part)
    return found
