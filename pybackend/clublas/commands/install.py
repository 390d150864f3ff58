"""`clublas install`: the home folder's layout under a prefix, plus the cuda tree and what build systems read."""

import re
from argparse import Namespace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from clublas import settings
from clublas.build import libraries, tree
from clublas.build.variants import MODES, Variant
from clublas.errors import SetupError
from clublas.resources import render


def _escaped(word: object) -> str:
    """One literal word, to pkg-config and to Tcl alike."""
    return re.sub(r"""[ "'#\[\]{}]""", r"\\\g<0>", str(word))


def _variants(prefix: Path) -> list[Variant]:
    """Every mode, and each other convention that `clublas flags` has built or that the prefix has already."""
    built = {path.name for root in (settings.home(), prefix) for path in root.glob("include/clublas/*")}
    return [variant for variant in Variant.every() if variant.name in {*MODES, *built}]


def _descriptions(prefix: Path, variants: list[Variant]) -> dict[str, str]:
    """The text of the build systems' files, by path under the prefix."""

    def text(template: str, **facts: object) -> str:
        shared = {"prefix": prefix, "version": version("clublas"), "quoted": _escaped}
        return render("fortran_iface", f"install/{template}.fypp", **shared, **facts)

    files = {
        f"lib/pkgconfig/clublas-{variant.name}.pc": text(
            "clublas.pc",
            variant=variant,
            include=libraries.include_folder(prefix, variant),
            link_flags=libraries.link_flags(prefix, variant),
        )
        for variant in variants
    }
    relative_include = partial(libraries.include_folder, Path())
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
    try:
        (prefix / "lib").mkdir(parents=True, exist_ok=True)
        variants = _variants(prefix)
        for variant in variants:
            libraries.build(prefix, variant)
            print(prefix / "lib" / variant.soname, flush=True)
        tree.build(prefix)
        print(prefix / "cuda", flush=True)
        for name, text in _descriptions(prefix, variants).items():
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (prefix / name).write_text(text, encoding="utf-8", errors="surrogateescape")
            print(prefix / name)
    except OSError as error:
        raise SetupError(f"cannot write to {prefix} ({error.strerror}); choose a writable --prefix") from error
    return 0
