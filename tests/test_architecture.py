"""What docs/architecture.md says: imports run one way, and its model works."""

import ast
from pathlib import Path

import pytest

from recbole_stchgat import run
from tests.support import code_blocks

PACKAGE = Path(__file__).parents[1] / "recbole_stchgat"
LAYERS = (
    "errors settings data models model ranking evaluation storage training|serving "
    "updating|server|experiments api cli"
).split()
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split("|")}


def test_no_layer_imports_from_above_or_beside_it():
    imports = {
        (file.relative_to(PACKAGE).parts[0].removesuffix(".py"), node.module.split(".")[1])
        for file in PACKAGE.rglob("*.py")
        if file.name not in ("__init__.py", "__main__.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("recbole_stchgat.")
    }
    assert ("training", "storage") in imports
    assert not {(a, b) for a, b in imports if a != b and LEVELS[b] >= LEVELS[a]}


@pytest.mark.parametrize("imports", ["today's", "those of release 0.1"])
def test_the_model_in_the_docs_learns(imports, shop):
    (code,) = code_blocks("architecture.md", "python")
    if imports != "today's":
        code = code.replace("models.base", "model.base").replace(
            "settings.models", "model.settings"
        )
    exec(code, names := {"__name__": __name__})
    settings = {"data_path": shop, "epochs": 2, "min_steps_per_epoch": 50, "learning_rate": 0.01}
    result = run("shop", names["LastClick"], config_dict=settings, stage="valid")
    assert result["valid"]["hit@20"] > 0.8
