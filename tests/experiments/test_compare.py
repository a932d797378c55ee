import csv
import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from recbole_stchgat.experiments.comparison import comparison, scoped
from recbole_stchgat.experiments.entries import Experiment
from recbole_stchgat.experiments.report import results as findings
from tests.support import QUICK, flags, stchgat

NAME = "=shop_<b>$x^$ & co"
MODELS = "STCHGAT,stamp+recipe,STAN,Pop"
FAULTY = """
import os
from recbole_stchgat.models.baselines.pop import Pop

class Raises(Pop):
    def full_sort_predict(self, interaction):
        raise RuntimeError("a fault of its own")

class Dies(Pop):
    def full_sort_predict(self, interaction):
        os._exit(9)
"""


def records(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def results(folder):
    return {path.parent.name: path.read_text() for path in folder.glob("runs/*/result.json")}


@pytest.fixture(scope="module")
def compared(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    shutil.copytree(shop / "shop", folder / "data" / NAME)
    given = ["--dataset", NAME, "--output", folder, *flags(QUICK | {"data_path": folder / "data"})]
    command = ["compare", *given, "--threads=1", "--STCHGAT.seeds=2", "--STAN.epochs=1"]
    assert stchgat(*command, "--models", MODELS, "--jobs", 2) == 0
    return folder, command


def test_the_table_holds_the_runs_own_figures(compared):
    folder, _ = compared
    table = records(folder / "comparison.csv")
    assert [[row[key] for key in ("model", "recipe", "reranked", "seeds")] for row in table] == [
        ["STCHGAT", "ours", "no", "2"],
        ["STCHGAT, re-ranked", "ours", "yes", "2"],
        ["STAMP+recipe", "ours", "no", "1"],
        ["STAN", "untrained", "no", "1"],
        ["Pop", "untrained", "no", "1"],
        ["Best rule: co-visits, without repeats", "untrained", "no", "1"],
    ] * 2
    assert [row["source"] for row in table] == ["test"] * 6 + ["test, live"] * 6
    assert {row["tested against"] for row in table} == {"", "STCHGAT, re-ranked"}
    for row in table:
        runs = [json.loads(results(folder)[name]) for name in row["runs"].split()]
        figure = "test_network" if row["reranked"] == "no" else "test"
        figure = "test_rule" if row["model"].startswith("Best rule") else figure
        figure += "_live" * row["source"].endswith("live")
        values = [run[figure]["mrr@20"] for run in runs]
        assert float(row["mrr@20"]) == pytest.approx(statistics.mean(values), abs=2e-6)
        assert float(row["mrr@20 low"]) < float(row["mrr@20"]) < float(row["mrr@20 high"])
        if values[1:]:
            assert float(row["mrr@20 sd"]) == pytest.approx(statistics.stdev(values), abs=2e-6)
    pop = table[4]
    assert (float(pop["coverage"]), float(pop["hit@20 p"])) == pytest.approx(
        (20 / 150, 0.001), abs=1e-5
    )


def test_the_page_stands_alone_and_names_stay_text(compared):
    folder, _ = compared
    page = (folder / "comparison.html").read_text()
    assert "<b>" not in page and "=shop_&lt;b&gt;$x^$ &amp; co" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert page.count("<img") == len(list(folder.glob("comparison-figures/*.pdf"))) == 7
    assert r"shop\_\textless{}b" in (folder / "comparison.tex").read_text()
    assert r"\<b\>" in (folder / "comparison.md").read_text()


def test_only_a_changed_run_is_done_again(compared, tmp_path):
    shutil.copytree(compared[0] / "runs", tmp_path / "runs")
    command, before = [*compared[1], "--output", tmp_path, "--models", MODELS], results(tmp_path)
    assert stchgat(*command, "--STAN.click_decay=3") == 0
    after = results(tmp_path)
    assert [name.split("-")[0] for name in after.keys() - before.keys()] == ["STAN"]
    assert before.items() <= after.items()
    assert "click_decay=3" in records(tmp_path / "comparison.csv")[3]["settings"]


def test_failing_models_do_not_lose_the_others(shop, capsys):
    Path("faulty.py").write_text(FAULTY)
    models = "faulty.py:Raises,faulty.py:Dies,Pop"
    given = ["--dataset", "shop", f"--data_path={shop}", "--output", "out", "--stage", "valid"]
    assert stchgat("compare", "--models", models, *given) == 1
    printed = capsys.readouterr().out
    assert "RuntimeError: a fault of its own" in printed and "process was killed" in printed
    assert records(Path("out/comparison.csv"))[0]["model"] == "Pop"


@pytest.mark.parametrize("edited", ["edited.py", "sizes.py", "lab/layers.py", "lab/late.py"])
def test_editing_a_users_model_or_what_it_imports_makes_its_runs_new(edited, own_modules):
    Path("lab").mkdir()
    Path("edited.py").write_text(f"from sizes import WIDTH\n{FAULTY}")
    Path("sizes.py").write_text("import lab.layers\nWIDTH = 3")
    Path("lab/layers.py").write_text("def layer():\n    from . import late")
    Path("lab/late.py").touch()

    def identity():
        return Experiment("ml-100k", "test", None, {}).run_of("edited.py:Raises", {}).identity("")

    before = identity()
    assert identity() == before
    Path(edited).write_text(Path(edited).read_text() + "\nEDITED = True\n")
    assert identity() != before


def test_a_killed_comparison_resumes(compared, tmp_path):
    command = [*map(str, compared[1]), "--output", str(tmp_path), "--models", "STCHGAT"]
    command.remove("--STAN.epochs=1")
    process = subprocess.Popen([sys.executable, "-m", "recbole_stchgat", *command])
    while not list(tmp_path.glob("runs/*/unfinished/*.pt")):
        assert process.poll() is None
        time.sleep(0.01)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
    assert not results(tmp_path)

    assert stchgat(*command) == 0
    unbroken, resumed = (records(f / "comparison.csv")[1] for f in (compared[0], tmp_path))
    assert resumed["mrr@20"] == unbroken["mrr@20"]


def test_published_figures_are_marked_and_need_the_same_counts(compared, monkeypatch, tmp_path):
    result = json.loads(next(iter(results(compared[0]).values())))["prefixes"]
    counts = [result["train"] + result["valid"], result["test"]]
    published = {
        "same": {"prefixes": counts, "figures": [["Rival", 50, 20, "its paper"]]},
        NAME: {"prefixes": [1, 2], "figures": [["Other", 50, 20, "its paper"]]},
    }
    monkeypatch.setattr(findings, "read_properties", lambda _: published)
    shutil.copytree(compared[0] / "runs", tmp_path / "runs")
    more = ["--models", f"{MODELS},NARM", "--finished-only"]
    assert stchgat(*compared[1], "--output", tmp_path, *more) == 0
    text = (tmp_path / "comparison.md").read_text()
    text = re.sub(" +", " ", text)
    assert "| Rival (published: its paper) | | | | | 50.00 | 20.00 |" in text
    assert "Other" not in text and "| NARM, seed 2020 | Not run yet. |" in text


def test_a_switch_goes_to_the_models_that_can_take_it():
    basis = Experiment(
        "ml-100k", "test", None, {"recipe": "true", "rerank": "true", "negatives": "9"}
    )
    entries = comparison(basis, ["STCHGAT+paper", "GRU4Rec", "FPMC", "VSKNN"], 1)
    keys = ("recipe", "negatives", "rerank", "spatial_layers")
    assert [[entry.spec.settings.values.get(key) for key in keys] for entry in entries] == [
        [None, 9, True, 3],
        [True, 9, True, None],
        [None, None, True, None],
        [None, None, True, None],
    ]


@pytest.mark.parametrize(
    ("stage", "models", "expected"),
    [
        ("test", ["STAN+rerank"], [(True, True)]),
        ("test", ["STAN", "STAN+rerank"], [(False, True), (True, False)]),
        ("valid", ["STAN+rerank"], [(False, True), (True, False)]),
    ],
)
def test_a_network_has_one_row_and_learns_from_what_the_others_do(stage, models, expected):
    entries = comparison(Experiment("ml-100k", stage, None, {}), models, 1)
    assert [(e.spec.settings.values["rerank"], e.shows_network) for e in entries] == expected


def test_a_file_tuned_with_the_recipe_leaves_the_stock_model_alone():
    basis = Experiment(
        "ml-100k", "test", None, scoped({"model": "SRGNN", "recipe": True, "step": 2}, [])
    )
    changes = [
        entry.spec.settings.changes() for entry in comparison(basis, ["SRGNN", "SRGNN+recipe"], 1)
    ]
    assert changes == [{}, {"recipe": True, "step": 2}]


def test_every_model_gets_the_embedding_size_under_its_own_name():
    basis = Experiment("ml-100k", "test", None, {"embedding_size": 32})
    transformer, gru = (e.spec.settings.values for e in comparison(basis, ["SASRec", "GRU4Rec"], 1))
    assert (transformer["hidden_size"], gru["embedding_size"], gru["hidden_size"]) == (32, 32, 128)


def test_a_file_that_names_its_model_is_for_that_model_alone():
    file = {"model": "stamp", "learning_rate": 0.5, "epochs": 9}
    basis = Experiment("ml-100k", "test", None, scoped(file, ["epochs"]) | {"epochs": 2})
    changes = [entry.spec.settings.changes() for entry in comparison(basis, ["NARM", "STAMP"], 1)]
    assert changes == [{"epochs": 2}, {"epochs": 2, "learning_rate": 0.5}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--models", "STAMP,SRGN"], "Did you mean 'SRGNN'"),
        (["--models", "STAMP,stamp"], "named twice"),
        (["--models", "STAMP,STAMP+recipe", "--recipe=true"], "the same settings"),
        (["--models", "STAMP+fast"], "+recipe"),
        (["--models", "STAN+recipe"], "cannot take the recipe"),
        (["--models", "STAMP,Pop", "--epoch=1"], "Did you mean 'epochs'"),
        (["--models", "STAMP", "--NARM.epochs=1"], "not among --models"),
        (["--models", "STAMP,Pop", "--Pop.test_days=3"], "differ in test_days"),
        (["--models", "STAMP", "--STAMP.seeds=0"], "--seeds must be"),
        (["--models", "STAMP", "--preset", "paper"], "is for STCHGAT"),
    ],
)
def test_mistakes_are_refused_before_any_work(capsys, arguments, message):
    assert stchgat("compare", "--output", "out", *arguments) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_file_of_the_users_is_not_replaced(capsys):
    Path("comparison.csv").write_text("mine")
    assert stchgat("compare", "--models", "Pop", "--output", ".") == 2
    assert Path("comparison.csv").read_text() == "mine"
