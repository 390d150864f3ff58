"""The rest of the CUDA runtime's types and constants (symbol_maps/cuda_types.toml), as C declares them."""

from collections.abc import Iterator
from typing import Any

from clublas.resources import read_table, render
from clublas.spec.cuda import constants, expand

WIDEST_ALIGNMENT = 16  # bytes, of a vector whose name does not give another


def _table() -> dict[str, Any]:
    return read_table("symbol_maps", "cuda_types.toml")


def flags() -> dict[str, int]:
    return constants(_table()["flags"])


def enums() -> dict[str, dict[str, int]]:
    return {kind: constants(patterns) for kind, patterns in _table()["enums"].items()}


def synonyms() -> dict[str, str]:
    rows = _table()["synonyms"].items()
    return {
        name: target for names, targets in rows for name, target in zip(expand(names), expand(targets), strict=True)
    }


def _kind_and_name(key: str) -> tuple[str, str]:
    kind, _, name = key.partition(" ")
    return ("union", name) if kind == "union" else ("struct", key)


def typedefs() -> Iterator[str]:
    for key in _table()["records"]:
        kind, name = _kind_and_name(key)
        yield f"typedef {kind} {name} {name};"
    for name, target in _table()["typedefs"].items():
        yield f"typedef {target} {name};"
    for name, parameters in _table()["callbacks"].items():
        yield f"typedef void (*{name})({parameters});"


def _members(fields: dict[str, Any], indent: str) -> Iterator[str]:
    for key, content in fields.items():
        if isinstance(content, str):
            yield from (f"{indent}{content} {name};" for name in key.split())
        else:
            kind, name = _kind_and_name(key)
            yield f"{indent}{kind} {{" if name else f"{indent}__extension__ {kind} {{"
            yield from _members(content, indent + "  ")
            yield f"{indent}}} {name};"


def records() -> Iterator[str]:
    for key, fields in _table()["records"].items():
        yield "\n".join([" ".join([*_kind_and_name(key), "{"]), *_members(fields, "  "), "};"])


def makers() -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    """A struct, the function that fills one, and its fields' types and names."""
    for struct in _table()["made"]:
        fields = _table()["records"][struct].items()
        yield struct, f"make_{struct}", [(kind, name) for names, kind in fields for name in names.split()]


def vectors() -> Iterator[tuple[str, str, str, int]]:
    """Each one's name, the type and names of its parts, and its alignment."""
    for stem, (element, size) in _table()["vectors"].items():
        for count in 1, 2, 3, 4:
            yield f"{stem}{count}", element, "xyzw"[:count], size if count == 3 else min(size * count, WIDEST_ALIGNMENT)
        if size == 8:
            yield from ((f"{stem}4_{alignment}a", element, "xyzw", alignment) for alignment in (16, 32))


def channels() -> Iterator[tuple[str, int, int, str]]:
    """The types that a texture may hold, with the bits, number and kind of their parts."""
    for stem, (element, size) in _table()["vectors"].items():
        kind = "Float" if stem == "float" else "Unsigned" if stem.startswith("u") else "Signed"
        if size <= 4:
            yield element, 8 * size, 1, kind
            yield from ((f"{stem}{count}", 8 * size, count, kind) for count in (1, 2, 4))


def for_nvcc(name: str, text: str) -> str:
    """A header that gives way to the toolkit's own when NVIDIA's nvcc compiles, whose output needs those."""
    if name.removesuffix(".h") not in expand(_table()["nvccs_own"]):
        return text
    return render("fortran_iface", "cuda/for_nvcc.fypp", name=name, text=text)


def forwarding_headers() -> dict[str, str]:
    """Headers whose part of the toolkit another one has here."""
    rows = _table()["forwarded"].items()
    return {f"{name}.h": f'#include "{target}.h"\n' for target, names in rows for name in expand(names)}
