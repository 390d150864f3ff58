"""cuBLAS's extensions on a handle, with operands from support.batches."""

from typing import NamedTuple

import numpy as np

from support.batches import Batch
from support.cuda import LETTERS, TO_DEVICE, TO_HOST, call, made, new_handle, status

SPACES = {"device": ("cudaMalloc",), "managed": ("cudaMallocManaged", 1), "pinned": ("cudaMallocHost",)}


class Listed(NamedTuple):
    """A pointer to each member. Member i is in allocation `homes[i]`, a copy of all the cells, in `spaces` by turns."""

    batch: Batch
    homes: list
    spaces: tuple = ("device",)
    list_space: str = "device"


class Allocations:
    def __init__(self):
        self._held = []

    def place(self, array, space="device", comes_back=None):
        """`comes_back` gets the allocation's last content."""
        function, *flags = SPACES[space]
        address = made(function, array.nbytes, *flags)
        call("cudaMemcpy", address, array, array.nbytes, TO_DEVICE)
        self._held.append((address, space, np.empty_like(array), comes_back))
        return address

    def batch(self, batch, space="device"):
        """Its cells take on each change."""

        def keep_changes(found):
            changed = (found.view(np.uint8) != batch.before.view(np.uint8)).reshape(found.size, -1).any(axis=1)
            batch.cells[changed] = found[changed]

        return self.place(batch.before, space, keep_changes)

    def listed(self, batch, homes, spaces, list_space):
        starts = np.array([self.batch(batch, spaces[home % len(spaces)]) for home in range(max(homes) + 1)])
        return self.place(starts[homes] + batch.starts * batch.cells.itemsize, list_space)

    def free(self):
        for address, space, found, comes_back in self._held:
            call("cudaMemcpy", found, address, found.nbytes, TO_HOST)
            call("cudaFreeHost" if space == "pinned" else "cudaFree", address)
            if comes_back:
                comes_back(found)


def cublas(name, *arguments, on_device=False):
    """Returns the status. A Batch passes as the address of its first member, and NumPy's scalars as the pointer mode
    has them. Arrays go to the device and come back."""
    allocations, addresses = Allocations(), {}

    def word(argument):
        if isinstance(argument, Listed):
            return allocations.listed(*argument)
        if isinstance(argument, Batch):
            addresses[argument] = addresses.get(argument) or allocations.batch(argument)
            return addresses[argument] + argument.starts[0] * argument.cells.itemsize
        if type(argument) is np.ndarray:
            return allocations.place(argument, comes_back=lambda found: np.copyto(argument, found))
        if isinstance(argument, np.inexact):
            return allocations.place(np.array([argument])) if on_device else np.array([argument])
        return LETTERS[argument] if isinstance(argument, str) else argument

    with new_handle(on_device=on_device) as handle:
        outcome = status(f"cublas{name[0].upper()}{name[1:]}", handle, *map(word, arguments))
    allocations.free()
    return outcome
