"""The guide's commands, as written, on its own log and on a generated one."""

import json
import shlex
import shutil
from contextlib import ExitStack

import pytest

from tests.server.processes import Server, eventually
from tests.support import code_blocks, shop_log, stchgat


def generated_week():
    log = shop_log(sessions=800).set_axis(["session", "item", "time"], axis=1)
    numbers = log["item"].str[1:].astype(int)
    log = log.assign(user=log["session"], event="view", category=1188 + numbers // 10)
    log = log.replace({"p1": "285930", "p2": "357564"})
    return log[["time", "user", "event", "item", "session", "category"]]


@pytest.mark.parametrize("log", ["generated", "real"])
def test_the_guide(log, request, capsys):
    if log == "real":
        shutil.copy(request.getfixturevalue("real_data") / "logs/retailrocket-week.tsv", ".")
    else:
        generated_week().to_csv("retailrocket-week.tsv", sep="\t", index=False)
    exec(*code_blocks("guide.md", "python"), {})
    printed, answers = {}, []
    with ExitStack() as stack:
        for line in "".join(code_blocks("guide.md", "sh")).splitlines():
            program, command, *rest = shlex.split(line)
            if command == "serve":
                server = stack.enter_context(Server(*rest))
                first_model = server.health()["model"]
            elif program == "curl":
                answer = server.post(command.partition("/")[2], json=json.loads(rest[-1]))
                answers.append(
                    [e["item"] for e in answer.raise_for_status().json().get("items", [])]
                )
            else:
                assert stchgat(command, *rest) == 0, line
                printed.setdefault(command, capsys.readouterr().out)
        assert answers[0] == printed["recommend"].split()[::2]
        assert "brand-new" in answers[-1]
        eventually(lambda: server.health()["model"] != first_model)
        assert "brand-new" in server.ask(session="s1", where={"category": 1188}, k=100)


def test_the_api_page():
    shop_log(sessions=400).to_csv("clicks.csv", index=False)
    exec(*code_blocks("api.md", "python"), names := {})
    assert len(names["table"]) == 300
