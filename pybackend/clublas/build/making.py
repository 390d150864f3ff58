"""Compiles the unit: the core, a library for each variant, and what the cuda tree is made of."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from clublas import unit
from clublas.build import cuda, layout, linker, sources, toolchain, workshop
from clublas.build.variants import Variant
from clublas.build.workshop import Workshop

CORE_VERSIONS = "CLUBLAS_SANITIZER { global: __cxa_throw; };"  # core/sanitizer.c says why


def _core(shop: Workshop, lib: Path) -> None:
    """Neither it nor the bridge links libpython: the core opens that, or finds it in the process."""

    def link(objects: list[Path]) -> None:
        linker.link(lib / unit.CORE, objects, versions=CORE_VERSIONS)
        linker.link(lib / layout.LOADER, ["-Wl,--no-as-needed", lib / unit.CORE, "-Wl,--as-needed,-rpath,$ORIGIN"])

    shop.with_objects([sources.bridge()], partial(linker.link, lib / layout.BRIDGE))
    shop.with_objects(sources.core(), link)


def _variant(shop: Workshop, root: Path, variant: Variant) -> None:
    def link(objects: list[Path]) -> None:
        linker.link_entries(root / "lib" / variant.soname, objects, variant.symbol_version)
        layout.copy(root / "lib" / variant.soname, layout.link_name(root, variant))  # a wheel holds no symbolic links

    for header in (shop.headers(variant) / "public").iterdir():
        layout.copy(header, layout.include_folder(root, variant) / header.name)
    shop.with_objects([*sources.of_variant(variant), sources.connection()], link)


def _join(place: Path, objects: list[Path]) -> None:
    with layout.replacing(place) as made:
        toolchain.compile_c("-r", "-nostdlib", *objects, "-o", made)


def _tree(shop: Workshop, root: Path) -> None:
    """All but the libraries that are named by their paths. For those it leaves objects, which build/tree.py links."""
    lib = layout.tree_libraries(root)
    for name, text in cuda.tree_files().items():
        layout.write(root / "cuda" / name, text.encode())
    for part in cuda.PARTS:
        for version in cuda.VERSIONS:
            name, own = cuda.soname(part, version), [*sources.cuda_part(part, version), sources.connection(True)]
            shop.with_objects(own, partial(linker.link_entries, lib / name, version=name, up=sources.TO_CORE_FROM_TREE))
            if version == cuda.HEADER_VERSION:
                shop.with_objects(own, partial(_join, root / "objects" / f"{part}.o"))
    shop.with_objects([sources.redirect()], partial(linker.link, lib / layout.REDIRECT))


def make(root: Path, variants: Iterable[Variant], tree: bool) -> None:
    """Adds what `root` lacks. If it was built from other sources, all that it has is made again."""
    with workshop.opened() as shop:
        present, has_tree = layout.variants_in(root), (root / "cuda").exists()
        if unit.built_from(root) == unit.build_id():
            wanted, tree = [variant for variant in variants if variant not in present], tree and not has_tree
            (root / unit.ID_FILE).unlink()  # so that what an interrupted build leaves counts as stale
        else:
            wanted, tree = list(dict.fromkeys([*variants, *present])), tree or has_tree
            (root / unit.ID_FILE).unlink(missing_ok=True)
            _core(shop, root / "lib")
        for variant in wanted:
            _variant(shop, root, variant)
        if tree:
            _tree(shop, root)
        shop.finish()
        layout.write(root / unit.ID_FILE, unit.build_id().encode())
