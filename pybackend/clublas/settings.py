"""The CLUBLAS_* variables that Python reads, and the home: the folder of tuning results, which programs link from."""

import os
import re
import sys
from pathlib import Path

from clublas import unit
from clublas.errors import SetupError

built_home: Path | None = None  # in a linked program: the home that it was linked from


def text(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def quoted(variable: str) -> str:
    """The start of a message about a value that cannot be read."""
    return f"{variable} is {text(variable)[:80]!r}"


def switch(variable: str) -> bool:
    if text(variable) not in ("", "0", "1"):
        raise SetupError(f"{quoted(variable)}; valid values: 0, 1")
    return text(variable) == "1"


def _one_of(variable: str, *values: str) -> str:
    """The first is the default."""
    value = text(variable).lower() or values[0]
    if value not in values:
        raise SetupError(f"{quoted(variable)}; valid values: {', '.join(values)}")
    return value


def gemm_way() -> str:
    return _one_of("CLUBLAS_GEMM", "auto", "native", "modular")


def kernels() -> str:
    return _one_of("CLUBLAS_KERNELS", "auto", "sm_80", "portable")


def memory_limit() -> int | None:
    given = text("CLUBLAS_MEMORY_LIMIT")
    if not given:
        return None
    match = re.fullmatch(r"(\d{1,20}|\d{0,20}\.\d+)\s*(?:([KMGT])I?)?B?", given.upper(), re.ASCII)
    limit = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if not limit:
        raise SetupError(
            f"{quoted('CLUBLAS_MEMORY_LIMIT')}; valid values: a positive number of bytes, "
            "or one followed by K, M, G or T, such as 512M or 1.5G"
        )
    return limit


def is_linkable(folder: Path) -> bool:
    """Whether the path survives both `$(clublas flags)` and a run path."""
    return not re.search(r"[ \t\r\n:$*?\[]", str(folder))


def default_home() -> Path:
    """The environment's own, unless that cannot be used or holds another installation's libraries."""
    inside = Path(sys.prefix, "share", "clublas")
    nearest = next(folder for folder in (inside, *inside.parents) if os.path.exists(folder))
    is_anothers = unit.built_from(inside) and inside.resolve() != unit.folder().resolve()
    if is_linkable(inside) and os.access(nearest, os.W_OK) and not is_anothers:
        return inside
    import hashlib  # a linked program is told its home, and starts without these

    import platformdirs

    return platformdirs.user_data_path("clublas") / hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:12]


def home() -> Path:
    if text("CLUBLAS_HOME"):
        return Path(os.path.expanduser(text("CLUBLAS_HOME"))).absolute()
    return built_home or default_home()
