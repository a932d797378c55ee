"""What docs/architecture.md says: imports run one way, and its model works."""

import ast
from pathlib import Path

from recbole_stchgat import run
from tests.support import code_blocks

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


def test_the_model_in_the_docs_learns(shop):
    exec(*code_blocks("architecture.md", "python"), names := {"__name__": __name__})
    settings = {"data_path": shop, "epochs": 2, "min_steps_per_epoch": 50, "learning_rate": 0.01}
    result = run("shop", names["LastClick"], config_dict=settings, stage="valid")
    assert result["valid"]["hit@20"] > 0.8
