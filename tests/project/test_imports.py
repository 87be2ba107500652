"""Imports point one way along the pipeline, deferred ones included."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [
    *("core", "design", "losses", "solvers", "working", "refine.control", "refine.model", "refine.search"),
    *("refine", "inference", "formats", "effects", "dask", "reports", "validation"),
    *("record", "r_compat", "api", "datasets", "r_compat.session"),
]


def modules():
    for folder, package in (("sdrbinary", "sdrbinary"), ("r_compat", "sdrbinary.r_compat")):
        for path in (ROOT / folder).rglob("*.py"):
            parts = [package, *path.relative_to(ROOT / folder).with_suffix("").parts]
            yield ".".join(parts).removesuffix(".__init__"), path


MODULES = dict(modules())


def imported_by(name):
    path = MODULES[name]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = name.split(".")[: None if path.stem == "__init__" else -1]
            base = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join([*base, *filter(None, [node.module])])
            for alias in node.names:
                yield f"{source}.{alias.name}" if f"{source}.{alias.name}" in MODULES else source


GRAPH = {name: set(imported_by(name)) for name in MODULES if name != "sdrbinary"}


def layer(name):
    return LAYERS.index(
        max((layer for layer in LAYERS if f"{name}.".startswith(f"sdrbinary.{layer}.")), key=len)
    )


def test_no_module_imports_from_a_later_step():
    inside = [(name, other) for name, others in GRAPH.items() for other in others & MODULES.keys()]
    assert len(inside) > 300
    assert [pair for pair in inside if pair[1] == "sdrbinary" or layer(pair[1]) > layer(pair[0])] == []


def test_there_is_no_circle():
    order = list(graphlib.TopologicalSorter(GRAPH).static_order())
    assert order.index("sdrbinary.core.sample") < order.index("sdrbinary.api.results")


@pytest.mark.parametrize("step", ["solvers", "working", "refine", "inference"])
def test_the_numerical_steps_know_no_tables(step):
    used = {other for name in GRAPH if name.startswith(f"sdrbinary.{step}") for other in GRAPH[name]}
    assert "numpy" in used
    assert not [
        name for name in used if name.startswith(("pandas", "narwhals", "formulaic", "sdrbinary.design"))
    ]


def test_the_reference_takes_nothing_from_the_package():
    sources = [path.read_text() for path in (ROOT / "reference").glob("*.py")]
    assert sources
    assert not [source for source in sources if "import sdrbinary" in source or "from sdrbinary" in source]


def test_no_test_imports_a_benchmark():
    """A test states its own tables and bounds, so that retuning a study cannot change what it checks."""
    pattern = re.compile(r"^\s*(from|import) benchmarks\b", re.MULTILINE)
    tests = list((ROOT / "tests").rglob("*.py"))
    assert len(tests) > 30
    assert not [path.name for path in tests if pattern.search(path.read_text(encoding="utf-8"))]
