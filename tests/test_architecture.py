"""Imports run one way. docs/architecture.md gives the order."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "recbole_stchgat"
LEVELS = {
    "data": 1,
    "model": 2,
    "reranking": 2,
    "baselines": 3,  # built from the model's parts
    "serving": 4,
    "training": 5,
    "experiments": 6,
    "cli": 7,
}
HELPERS = 0  # the modules at the top of the package


def test_no_layer_imports_from_above_or_beside_it():
    imports = {
        (file.relative_to(PACKAGE).parts[0], node.module.split(".")[1])
        for file in PACKAGE.rglob("*.py")
        if file.name not in ("__init__.py", "__main__.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("recbole_stchgat.")
    }
    assert ("training", "serving") in imports
    wrong = {
        (user, used)
        for user, used in imports
        if used in LEVELS and used != user and LEVELS[used] >= LEVELS.get(user, HELPERS)
    }
    assert not wrong
