"""Empty caches for a program, and what it says of its kernels under CLUBLAS_PROFILE=1."""

import re


def empty_caches(folder):
    """Ours and the drivers'."""
    return {"XDG_CACHE_HOME": folder, "POCL_CACHE_DIR": folder / "pocl", "CUDA_CACHE_PATH": folder / "nvidia"}


def ways(done):
    """How its kernels came: `loaded`, `compiled`, or `compiled by the program itself`."""
    return set(re.findall(r"^clublas: kernel \w+ \(\w\): (.+?) in ", done.stderr, re.M))
