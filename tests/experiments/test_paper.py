"""A comparison over several data sets, with named variants."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from recbole_stchgat import compare, prepare
from tests.support import shop_log

NAMES = "shop_1 & co", "random"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    for name in NAMES:
        prepare(shop_log(400, random_clicks=name == "random"), name, data_path=folder)
    settings = {"data_path": folder, "metrics": ["Hit", "MRR"], "threads": 1, "epochs": 1}
    settings |= {"small.embedding_size": 4, "STAMP.embedding_size": 8}
    models = "STAN,STAMP,small=STAMP"
    return compare(",".join(NAMES), models, output=folder / "out", config_dict=settings)


def test_the_main_table_marks_the_best_and_the_significant(report):
    table = report.page.with_suffix(".tex").read_text().split(r"\end{table*}")[0]
    lines = [line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if " & " in line]
    _, header, *rows, improvement = lines
    assert header == ["model", *["Hit@10", "MRR@10", "Hit@20", "MRR@20"] * 2]
    assert [row[0] for row in rows] == ["STAN", "STAMP", "small", "Best rule"]
    frame = report.to_frame().query("source == 'test'")
    for column, metric in enumerate(map(str.lower, header[1:]), 1):
        own = frame[frame["dataset"] == NAMES[column > 4]]
        figures, cells = [f"{100 * x:.2f}" for x in own[metric]], [row[column] for row in rows]
        assert [re.search(r"[\d.]+", cell)[0] for cell in cells] == figures
        for style, figure in zip(
            ("textbf", "underline"), sorted({*map(float, figures)})[::-1], strict=False
        ):
            assert [style in cell for cell in cells] == [float(f) == figure for f in figures]
        gain = own[metric].iloc[0] / own[metric].iloc[1:].max() - 1
        assert improvement[column].startswith(f"{100 * gain:+.2f}")
        if metric.endswith("@20"):
            assert ["*" in cell for cell in cells] == (own[f"{metric} p"] < 0.05).tolist()


def test_each_data_set_has_its_report_and_a_variant_its_settings(report):
    assert all((report.page.parent / name / "comparison.html").exists() for name in NAMES)
    settings = report.to_frame().groupby("model")["settings"].first()
    assert "embedding_size=4" in settings["small"] and "embedding_size=8" in settings["STAMP"]
    assert re.search(r"random +[\d,]+ +150 .*Time per epoch", report.text, re.DOTALL)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs the program pdflatex")
def test_latex_compiles_every_table_within_the_page(report):
    files = report.page.parent.rglob("*.tex")
    body = r"\clearpage".join(file.read_text() for file in files)
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(rf"{start}{body}\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
