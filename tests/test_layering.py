"""Imports run one way. Those inside functions and those for type checkers count too."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import alfbench

ROOT = Path(__file__).parents[1]
FOLDERS = {"alfbench": "harness", "alfbench_baselines": "baselines", "alfbench_reports": "reports"}


def import_graph(folder):
    """The modules that each module of the package in `folder` imports."""
    paths = {
        ".".join(path.relative_to(folder.parent).with_suffix("").parts): path
        for path in folder.rglob("*.py")
    }
    assert paths

    def imported(node, package):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            return [module(f"{base}.{alias.name}") or module(base) or base for alias in node.names]
        names = node.names if isinstance(node, ast.Import) else []
        return [module(alias.name) or alias.name for alias in names]

    def module(name):
        return next((each for each in (name, f"{name}.__init__") if each in paths), None)

    return {
        name: {
            target
            for node in ast.walk(ast.parse(path.read_bytes()))
            for target in imported(node, name.rpartition(".")[0])
        }
        for name, path in paths.items()
    }


GRAPHS = {name: import_graph(ROOT / folder / name) for name, folder in FOLDERS.items()}
TABLE = (ROOT / "docs/extending.md").read_text("utf-8").partition("| Layer | Modules |")[2]
LAYERS = {
    f"alfbench.{name}": level
    for level, row in enumerate(TABLE.splitlines())
    for name in re.findall(r"`(.+?)`", row)
}


def layer(module):
    """A module that the table names itself is not in its package's layer."""
    level = LAYERS.get(module) or LAYERS.get(module.rpartition(".")[0])
    assert level, f"{module} is in no layer of docs/extending.md"
    return level


def imports(package, pattern):
    return [
        (module, target)
        for module, targets in GRAPHS[package].items()
        for target in targets
        if re.match(rf"({pattern})\b", target)
    ]


def test_the_graph_has_every_form_of_import():
    Path("p/q").mkdir(parents=True)
    for name in ("__init__", "b", "c", "d", "q/__init__"):
        Path(f"p/{name}.py").touch()
    Path("p/a.py").write_text(
        "import os, p.q\nfrom p import b, value\nif False:\n    from .c import x\n"
        "def f():\n    from . import d\n"
    )
    assert import_graph(Path("p"))["p.a"] == {
        *("os", "p.q.__init__", "p.b", "p.__init__", "p.c", "p.d")
    }


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("alfbench_reports", r"torch|alfbench|alfbench_baselines"),
        ("alfbench_baselines", r"alfbench\.\w+|alfbench_reports"),
        ("alfbench", r"alfbench_baselines"),
    ],
)
def test_the_packages_stay_apart(package, forbidden):
    assert not imports(package, forbidden)


@pytest.mark.parametrize("package", FOLDERS)
def test_no_imports_form_a_cycle(package):
    assert set(TopologicalSorter(GRAPHS[package]).static_order()) >= set(GRAPHS[package])


def test_the_layers_name_every_module_and_no_other():
    modules = GRAPHS["alfbench"]
    assert all(map(layer, modules))
    assert not [name for name in LAYERS if not {name, f"{name}.__init__"} & set(modules)]


def test_no_module_imports_from_a_later_layer():
    assert not [(a, b) for a, b in imports("alfbench", "alfbench") if layer(a) < layer(b)]


def test_nothing_before_the_results_imports_the_reports():
    users = {module for module, _ in imports("alfbench", "alfbench_reports")}
    assert not [module for module in users if layer(module) < layer("alfbench.results")]


def test_type_checkers_see_the_same_public_names():
    source = Path(alfbench.__file__).read_text("utf-8")
    declared = re.findall(r"from (\S+) import (\w+) as", source)
    assert sorted(name for _, name in declared) == dir(alfbench) == sorted(alfbench.__all__)
    assert all(getattr(alfbench, name).__module__ == module for module, name in declared)
