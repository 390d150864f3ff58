"""What a kernel is made from."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from clublas.precision import Precision
from clublas.resources import folder, render

_INCLUDE = re.compile(rb"""^\s*#:\s*include\s+["'](.+)["']""", re.MULTILINE)


class Recipe(NamedTuple):
    """All that a kernel's source depends on, beside the templates."""

    template: str
    precision: Precision
    variables: dict[str, Any]

    def source(self) -> str:
        path = templates()[self.template]
        return render("kernels", f"{path.parent.name}/{path.name}", precision=self.precision, **self.variables)

    @property
    def effort(self) -> int:
        """Ranks kernels by the time that they take to compile. A product's large tiles take several times any other."""
        return int(self.variables.get("bm", 0) * self.variables.get("bn", 0))

    def fingerprint(self) -> str:
        """Differs wherever the source would, and renders nothing. A variable's `repr` must give its whole value."""
        kinds = {type(value) for value in (self.precision, *self.variables.values())}
        modules = sorted({kind.__module__ for kind in kinds} - {"builtins"})  # a template may read their properties
        files = templates()[self.template], *(Path(sys.modules[name].__file__ or "") for name in modules)
        return repr((self.template, self.precision, sorted(self.variables.items()), [*map(digest, files)]))


@cache
def templates() -> dict[str, Path]:
    return {path.stem: path for path in folder("kernels").glob("*/*.fypp")}


@cache
def digest(path: Path) -> str:
    """Of a file and all that it includes. fypp looks beside the file first."""
    text = path.read_bytes()
    whole = hashlib.sha256(text)
    for name in map(bytes.decode, _INCLUDE.findall(text)):
        beside = path.parent / name
        whole.update(digest(beside if beside.exists() else folder("kernels") / name).encode())
    return whole.hexdigest()
