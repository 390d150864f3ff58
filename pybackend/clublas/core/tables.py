"""The core's sorted tables, which plans look into and change. Python reads and writes them under the core's lock."""

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any

from clublas.core.format import record, structure
from clublas.core.library import service

Entry = record("entry")
ENTRY_BYTES = ctypes.sizeof(structure("entry"))
_Words = ctypes.c_int64 * len(Entry._fields)


def entry_at(address: int) -> Any:
    return Entry._make(_Words.from_address(address))


class Table:
    def __init__(self, struct: Any = None) -> None:
        self._struct = structure("table")() if struct is None else struct
        self.address = ctypes.addressof(self._struct)  # which is that of its count too

    def __len__(self) -> int:
        return int(self._struct.count)

    def place(self, index: int) -> int:
        """The address of an entry."""
        return int(self._struct.entries) + (1 + index) * ENTRY_BYTES

    def __getitem__(self, index: int) -> Any:
        return entry_at(self.place(index))

    def __iter__(self) -> Iterator[Any]:
        return iter([self[index] for index in range(len(self))])

    def find(self, key: int) -> Any:
        """The last entry whose key is at most `key`. If there is none, one with a negative size."""
        return entry_at(service("find")(self.address, key))

    def insert(self, entry: Any) -> None:
        words = _Words(*entry)
        if service("insert")(self.address, ctypes.addressof(words)):
            raise MemoryError

    def remove(self, place: int) -> None:
        service("remove")(self.address, place)

    def discard(self, key: int) -> None:
        """The entry that has this key."""
        self.remove(service("find")(self.address, key))

    def set_places(self, places: Mapping[int, int]) -> None:
        """By handle."""
        for index in range(len(self)):
            entry = structure("entry").from_address(self.place(index))
            entry.place = places.get(entry.handle, entry.place)


def books(names: str) -> Any:
    """Words that plans keep up to date."""
    return type("Books", (ctypes.Structure,), {"_fields_": [(name, ctypes.c_int64) for name in names.split()]})


def address_of(struct: Any, field: str) -> int:
    return ctypes.addressof(struct) + int(getattr(type(struct), field).offset)
