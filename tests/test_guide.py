"""The guide's commands, as written, on its own log and on a generated one."""

import shlex
import shutil

import pytest

from recbole_stchgat import Recommender
from tests.support import code_blocks, shop_log, stchgat


@pytest.mark.parametrize("log", ["generated", "real"])
def test_the_guide(log, request, capsys):
    if log == "real":
        shutil.copy(request.getfixturevalue("real_data") / "logs/yoochoose-week.tsv", ".")
    else:
        clicks = shop_log(sessions=400).replace({"p1": "214568124", "p2": "214853848"})
        clicks.to_csv("yoochoose-week.tsv", sep="\t", index=False)
    outputs = []
    for line in "".join(code_blocks("guide.md", "sh")).splitlines():
        assert stchgat(*shlex.split(line)[1:]) == 0, line
        outputs.append(capsys.readouterr().out)
    _, trained, five, *_, evaluated = outputs
    assert len(five.splitlines()) == 5
    live = trained.split("test, live, re-ranked")[1].split()[:6]
    assert evaluated.split("log, live, re-ranked")[1].split()[:6] == live

    exec(*code_blocks("guide.md", "python"), names := {})
    assert [item for item, _ in names["result"]] == five.split()[::2]
    assert "brand-new" in Recommender.load("fresh-model").vocabulary.tokens


def test_the_api_page():
    shop_log(sessions=400).to_csv("clicks.csv", index=False)
    exec(*code_blocks("api.md", "python"), names := {})
    assert len(names["table"]) == 300
