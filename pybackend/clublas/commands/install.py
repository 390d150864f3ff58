"""`clublas install`: links to the libraries under a prefix, the cuda tree and what build systems read."""

import os
import re
from argparse import Namespace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from clublas import unit
from clublas.build import layout, libraries, tree
from clublas.build.variants import MODES, Variant
from clublas.errors import SetupError
from clublas.resources import render


def _escaped(word: object) -> str:
    """One literal word, to pkg-config and to Tcl alike."""
    return re.sub(r"""[ "'#\[\]{}]""", r"\\\g<0>", str(word))


def _descriptions(prefix: Path, variants: list[Variant]) -> dict[str, str]:
    """The text of the build systems' files, by path under the prefix."""

    def text(template: str, **facts: object) -> str:
        shared = {"prefix": prefix, "version": version("clublas"), "quoted": _escaped}
        return render("fortran_iface", f"install/{template}.fypp", **shared, **facts)

    files = {
        f"lib/pkgconfig/clublas-{variant.name}.pc": text(
            "clublas.pc",
            variant=variant,
            include=layout.include_folder(prefix, variant),
            link_flags=libraries.link_flags(prefix, variant),
        )
        for variant in variants
    }
    relative_include = partial(layout.include_folder, Path())
    return files | {
        "lib/pkgconfig/clublas.pc": files["lib/pkgconfig/clublas-device.pc"],
        "lib/cmake/clublas/clublasConfig.cmake": text(
            "clublasConfig.cmake", variants=variants, include_folder=relative_include
        ),
        "lib/cmake/clublas/clublasConfigVersion.cmake": text("clublasConfigVersion.cmake"),
        f"share/modulefiles/clublas/{version('clublas')}": text("modulefile"),
    }


def main(arguments: Namespace) -> int:
    prefix = arguments.prefix.expanduser().absolute()
    if unfit := re.search(r"[:;,$\\\x00-\x1f]", str(prefix)):
        raise SetupError(f"the prefix has {unfit[0]!r} in its path, which a run path cannot carry; choose another")
    toolkit = layout.tree_libraries(prefix)
    if any(toolkit.glob("lib*")) and not os.path.lexists(toolkit / layout.REDIRECT):
        raise SetupError(f"{toolkit.parent} holds another CUDA toolkit; choose another prefix")
    with libraries.writing_to(prefix, "choose a writable --prefix"):
        (prefix / "lib").mkdir(parents=True, exist_ok=True)
        built = layout.variants_in(unit.folder())
        variants = [variant for variant in Variant.every() if variant.name in MODES or variant in built]
        libraries.build(prefix, *variants, tree=True)
        tree.build(prefix)
        for name, text in _descriptions(prefix, variants).items():
            layout.write(prefix / name, os.fsencode(text))
    print(f"{prefix} has the libraries, their headers, files for pkg-config, CMake and modules, and cuda/")
    return 0
