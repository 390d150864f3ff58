"""Reads symbol_maps/device_properties.toml: the structs that the CUDA runtime fills, and the devices' attributes."""

from functools import cache
from typing import NamedTuple

from clublas.resources import read_table


class Field(NamedTuple):
    name: str
    type: str  # in C
    length: int | None  # of an array

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}{f'[{self.length}]' if self.length else ''}"


class Attribute(NamedTuple):
    name: str
    field: str | None  # of cudaDeviceProp, in either version
    element: int


@cache
def struct_fields(struct: str, major: int) -> list[Field]:
    fields = []
    for name, row in read_table("symbol_maps", "device_properties.toml")[struct].items():
        if row.get("only", major) == major:
            count = row.get("count")
            fields.append(Field(name, row.get("type", "int"), count[str(major)] if isinstance(count, dict) else count))
    return fields


@cache
def device_attributes() -> dict[int, Attribute]:
    """By number, in order."""
    table = read_table("symbol_maps", "device_properties.toml")
    found = {number: Attribute(f"cudaDevAttr{name}", None, 0) for name, number in table["other_attributes"].items()}
    for field, row in table["cudaDeviceProp"].items():
        for element, (name, number) in enumerate(row.get("attributes", {}).items()):
            found[number] = Attribute(f"cudaDevAttr{name}", field, element)
    return dict(sorted(found.items()))


def attribute_constants() -> dict[str, int]:
    others = read_table("symbol_maps", "device_properties.toml")["other_names"]
    found = {attribute.name: number for number, attribute in device_attributes().items()}
    return found | {f"cudaDevAttr{name}": number for name, number in others.items()}
