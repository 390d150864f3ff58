"""cuda mode's functions as C declares them. The entry points, the headers and the Fortran modules all read these."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from clublas.build.signatures import Signature, convention
from clublas.spec.cuda import Library, library
from clublas.spec.table import Routine, offered_by, routines

INTERFACES = {"cublas": ("handle", "cublasHandle_t"), "cusolver": ("cusolver", "cusolverDnHandle_t")}
INTEGERS = {4: "int", 8: "int64_t"}
TRANSFERS = ("set_vector", "get_vector", "set_matrix", "get_matrix")


class Place(Enum):
    """Where a pointer's target is."""

    HOST = auto()
    ADDRESS = auto()  # on the device, or of no type: the caller holds only an address
    POINTER_MODE = auto()
    EITHER = auto()  # a host array, or any address


PLACES = {"scalar": Place.POINTER_MODE, "small": Place.POINTER_MODE, "host_status": Place.HOST}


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


def _on_handle(part: Library, routine: Routine, form: dict[str, Any], index_bytes: int) -> Function:
    interface, handle = INTERFACES[part.name]
    is_typed = "{P}" in form.get("symbol", "{P}")
    fields = {"integer": INTEGERS[index_bytes]} | ({} if is_typed else {"type": "void"})
    signature, types = Signature(routine, interface, **fields), convention(interface)["types"]
    parameters, words, outputs = [Parameter(handle, "handle")], signature.words, []
    for word in form["arguments"].split() if "arguments" in form else signature.declared:
        name, _, const = word.partition(":")
        if name in routine:
            argument = routine[name]
            text = signature.declared[name].removeprefix("const ") if const else signature.declared[name]
            parameter = Parameter.parse(f"{const} {text}", PLACES.get(argument.kind, Place.ADDRESS))
            length = int(argument.shape[0].first) if argument.kind == "small" else 1
            parameters.append(parameter._replace(length=length))
        else:
            kind = part.table["parameters"][name].format(type=types[routine.precision.letter])
            parameters.append(Parameter.parse(f"{kind} {name}", Place.ADDRESS if "work" in name else Place.HOST))
            outputs += [name] * (parameters[-1].place == Place.HOST)
    if routine.result:
        result = types[routine.result_precision.letter] if routine.result_precision else fields["integer"]
        parameters.append(Parameter(f"{result} *", "result", Place.POINTER_MODE))
        words = [*words, "result"]
    given = {parameter.name for parameter in parameters}
    words = ["0" if word in routine and word not in given else word for word in words]
    symbol = form["symbol"].format(P=routine.precision.letter.upper()) if "symbol" in form else signature.symbol
    function = Function(symbol, part.table["status"], tuple(parameters), outputs=tuple(outputs))
    if outputs:
        return function
    return replace(function, request=routine.name, words=tuple(words), flops=signature.flops, index_bytes=index_bytes)


def _forms(part: Library, routine: Routine) -> Iterator[dict[str, Any]]:
    yield part.table["rows"].get(routine.family, {})
    for form in part.table["forms"]:
        precisions = form.get("precisions", "sdcz") if "{P}" in form["symbol"] else "s"
        if form["family"] == routine.family and routine.precision.letter in precisions:
            yield form


def _routines(part: Library) -> Iterator[Function]:
    narrow = part.names("narrow")
    for routine in offered_by(INTERFACES[part.name][0]):
        for form in _forms(part, routine):
            is_wide = form.get("symbol", "").startswith("cusolverDnX")
            function = _on_handle(part, routine, form, 8 if is_wide else 4)
            yield function
            if part.name == "cublas" and function.symbol not in narrow:
                yield replace(_on_handle(part, routine, form, 8), symbol=f"{function.symbol}_64")


@cache
def functions(name: str) -> list[Function]:
    """All that the library's header declares."""
    part = library(name)
    found = [_declared(part, symbol, row) for symbol, row in part.table.get("local", {}).items()]
    found += *_served(part), *_settings(part)
    if name == "cublas":
        found += _transfers(part)
    if name in INTERFACES:
        found += _routines(part)
    return found
