"""The shape of the package: its imports point one way, and one module knows the losses."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import bestlin
from bestlin._losses import LOSSES

ROOT = Path(bestlin.__file__).parent
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in FILES.items()}


def imported_by(name):
    """Also inside functions, for type checking only, and through `import_module`."""
    package = name if FILES[name].stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(TREES[name]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                member = f"{source}.{alias.name}"
                yield member if member in FILES or member == "bestlin._core" else source
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "import_module":
            yield getattr(node.args[0], "value", None)


def test_no_modules_import_each_other():
    graph = {name: FILES.keys() & imported_by(name) for name in FILES}
    assert "bestlin._inputs.cluster" in graph["bestlin._inputs.vectors"]  # It does so inside a function.
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def test_python_states_the_facts_of_every_loss_in_the_core():
    assert list(LOSSES) == list(bestlin._core.Loss.__members__)


def is_a_test_for_a_loss(node):
    if isinstance(node, ast.Attribute):
        return ast.unparse(node) == "_core.Loss"
    return isinstance(node, ast.Compare) and any(
        isinstance(part, ast.Constant) and part.value in LOSSES for part in ast.walk(node)
    )


def test_no_other_module_asks_which_loss_it_has():
    asking = {name for name, tree in TREES.items() if any(map(is_a_test_for_a_loss, ast.walk(tree)))}
    assert asking == {"bestlin._losses"}
