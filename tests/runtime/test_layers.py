"""Imports and includes point one way."""

import ast
import re
from graphlib import TopologicalSorter

from support.programs import ROOT

PACKAGE = ROOT / "pybackend" / "clublas"
LAYERS = [
    "commands",
    "bench",
    "build",
    "api",
    "operations",
    "launchers",
    "plans",
    "streams",
    "device",
    "memory",
    "core",
    "spec",
]


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def imports(node):
    """All but those for type annotations alone."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


MODULES = {name_of(path): set(imports(ast.parse(path.read_text()))) for path in PACKAGE.rglob("*.py")}
del MODULES["clublas.__main__"]


def depth(module):
    """The package's own top-level modules are below every folder."""
    folder = module.split(".")[1]
    return LAYERS.index(folder) if folder in LAYERS else len(LAYERS)


def test_imports_point_down_and_never_in_a_circle():
    ours = {module: used & set(MODULES) for module, used in MODULES.items()}
    assert {(module, other) for module, used in ours.items() for other in used if depth(other) < depth(module)} == set()
    assert len([*TopologicalSorter(ours).static_order()]) == len(ours)


def test_on_the_call_path_the_mathematics_and_the_planning_know_no_opencl():
    importers = {module.split(".")[1] for module, used in MODULES.items() if "pyopencl" in used}
    assert "device" in importers
    assert not importers & {"operations", "launchers", "plans", "spec"}


def test_the_cores_files_include_each_other_in_no_circle():
    used = {}
    for path in (ROOT / "fortran_iface" / "core").iterdir():
        used.setdefault(path.stem, set()).update(
            set(re.findall(r'#include "(\w+)\.h"', path.read_text())) - {path.stem}
        )
    order = [*TopologicalSorter({name: others - {"call"} for name, others in used.items()}).static_order()]
    assert order.index("lock") < order.index("stream") < order.index("replay") < order.index("call")
