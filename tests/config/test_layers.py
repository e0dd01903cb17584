"""Imports and includes go one way: from a layer to those below it."""

import ast
import os
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from tests.config.support import ROOT

# From the top. Names of one layer may use each other, but never in a cycle.
BUILDCFG = [
    "__main__ backend",
    "cli",
    "foreign speeds trace verify",
    "build",
    "outputs",
    "selection",
    "inputs",
    "base",
]
LOADER = ["ops", "dispatch call", "arrays runtime", "installation", "errors"]
HEADERS = ["tile", "arch", "core"]


def depths(layers):
    return {name: depth for depth, names in enumerate(layers) for name in names.split()}


def imports(folder, top=None):
    """Each (importer, imported) pair among the top-level modules of a package within `top`."""
    pairs = set()
    above = (top or folder).parent
    own = list(folder.relative_to(above).parts)
    for path in folder.rglob("*.py"):
        package = path.relative_to(above).parts[:-1]
        importer = path.relative_to(folder).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            names = [a.name for a in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else ()
                module = ".".join(filter(None, [*base, node.module]))
                names = [f"{module}.{alias.name}" for alias in node.names]
            parts = (name.split(".") for name in names)
            inside = (p[len(own) :] for p in parts if p[: len(own)] == own)
            pairs |= {(importer, p[0]) for p in inside if p}
    return {(a, b) for a, b in pairs if a not in (b, "__init__")}


def upward(pairs, layers):
    depth = depths(layers)
    graph = TopologicalSorter()
    for importer, imported in pairs:
        graph.add(importer, imported)
    graph.prepare()  # raises on a cycle
    return {(a, b) for a, b in pairs if a in depth and b in depth and depth[a] > depth[b]}


def test_buildcfg():
    pairs = imports(ROOT / "buildcfg")
    assert ("cli", "selection") in pairs
    assert {name for pair in pairs for name in pair} <= set(depths(BUILDCFG)), "give it a layer"
    assert upward(pairs, BUILDCFG) == set()


@pytest.mark.parametrize(
    "room", ["base", "inputs", "selection", "outputs", "build", "foreign", "verify"]
)
def test_no_room_of_buildcfg_has_a_cycle(room):
    pairs = imports(ROOT / "buildcfg" / room, ROOT / "buildcfg")
    assert upward(pairs, []) == set()


def test_no_two_modules_of_buildcfg_share_a_name():
    """Commands aside, which are named by what users type."""
    paths = [p for p in (ROOT / "buildcfg").rglob("[!_]*.py") if p.parent.name != "commands"]
    assert [name for name, count in Counter(p.name for p in paths).items() if count > 1] == []


def test_the_loader():
    pairs = {(a.lstrip("_"), b.lstrip("_")) for a, b in imports(ROOT / "library/python/ck_kernels")}
    assert set(depths(LOADER)) <= {name for pair in pairs for name in pair}
    assert upward(pairs, LOADER) == set()


def includes(folder):
    return {
        name
        for path in (ROOT / folder).rglob("*.hpp")
        for name in re.findall(r'^\s*#\s*include\s*([<"].*?)[>"]', path.read_text(), re.MULTILINE)
    }


def test_kernel_headers():
    """Also: they include no standard header, and none of the generated ones."""
    allowed = {layer: HEADERS[depth:] for depth, layer in enumerate(HEADERS)}
    allowed |= {"cpu": ["cpu", "core"], "host": ["host", "core", "ck.h"]}
    prefixes = {f"include/ck/{k}": [f'"ck/{name}' for name in v] for k, v in allowed.items()}
    prefixes["library/kinds"] = [*(f'"ck/{layer}/' for layer in allowed), '"kinds/']
    prefixes["library/ops"] = [*prefixes["library/kinds"], '"ops/']
    for folder, below in prefixes.items():
        names = {name for name in includes(folder) if "/" in name or name.startswith("<")}
        assert names
        assert {name for name in names if not name.startswith(tuple(below))} == set(), folder


def test_only_arch_knows_a_vendor():
    for folder in ("include/ck/tile", "library/kinds", "library/ops"):
        for path in (ROOT / folder).rglob("*.hpp"):
            assert not re.search(r"__builtin_amdgcn|__nvvm|\basm\b", path.read_text()), path


def test_the_runtime_knows_no_op():
    """But for ck_call, whose numbers are released."""
    ops = {path.parent.name for path in ROOT.glob("library/ops/*/op.toml")}
    knowing = {
        path.name
        for path in (ROOT / "library/runtime").rglob("*pp")
        if ops & set(re.findall(r'"(\w+)"', path.read_text()))
    }
    assert knowing == {"numbered_calls.cpp"}


def test_help_needs_no_heavy_import():
    code = "import sys, buildcfg.cli as c; c.main(['-h']); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert {"buildcfg.cli", "pydantic", "rich"} & set(output.split()) == {"buildcfg.cli"}
