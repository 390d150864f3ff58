"""Recognises NVIDIA's static runtime in a program, whose cudaMalloc is then not ours."""

import mmap
from contextlib import suppress
from functools import cache

TEXT = (b"CUDA driver version is insufficient for CUDA runtime version", b"libcuda.so.1")  # stripping leaves these
REMEDY = "the program has libcudart linked statically, so its cudaMalloc is NVIDIA's; relink with `nvcc -cudart shared`"


def is_in(image: mmap.mmap) -> bool:
    return all(image.find(text) >= 0 for text in TEXT)


@cache
def remedy() -> str | None:
    """For a pointer that we do not know, if that is the cause."""
    with suppress(OSError), open("/proc/self/exe", "rb") as file:
        return REMEDY if is_in(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)) else None
    return None
