"""`stchgat serve` as a real process."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pandas as pd
import psutil
import pytest

from recbole_stchgat import Recommender, fit
from tests.server.processes import Redis, Server, eventually
from tests.support import QUICK, START, shop_log, stchgat

LATER = START + 2_000_000
CATALOGUE = [{"item": f"p{n}", "category": f"c{n // 10}", "price": n + 0.5} for n in range(150)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    fit(shop_log(1000), catalogue=CATALOGUE, **QUICK).save(folder := tmp_path_factory.mktemp("m"))
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "shop")


@pytest.fixture(scope="module")
def server(saved, tmp_path_factory):
    """It is sent no event that it accepts."""
    with Server(shutil.copytree(saved, tmp_path_factory.mktemp("served") / "shop")) as server:
        yield server


def same(result):
    return pytest.approx(dict(result), abs=1e-3)


def visits(count, *items, start=LATER):
    return [
        {"session": f"{start} {number}", "item": item, "time": start + 10 * number + place}
        for number in range(count)
        for place, item in enumerate(items)
    ]


def test_concurrent_answers_equal_the_recommenders(server, saved):
    recommender = Recommender.load(saved)
    options = [
        {},
        {"k": 3, "exclude_clicked": True},
        {"deny": ["p2", "p3"], "times": [LATER, LATER + 9]},
        {"allow": ["p90", "p4"]},
        {"where": {"category": ["c3", "c4"]}},
    ]
    bodies = [{"items": [f"p{n}", "p1"], **options[n % 5]} for n in range(100)] + [{"items": []}]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda body: server.ask(**body), bodies))
    for body, answer in zip(bodies, answers, strict=True):
        assert answer == same(recommender.recommend(**body))
    cheap = server.ask(items=["p1"], where={"price": {"max": 3}})
    assert cheap == same(recommender.recommend(["p1"], where={"price": (None, 3)}))
    similar = server.get("/similar", params={"item": "p1", "k": 5}).json()["items"]
    assert [each["item"] for each in similar] == list(dict(recommender.similar("p1", 5)))
    assert (
        'stchgat_request_seconds_count{route="/similar",status="200"} 1'
        in server.get("/metrics").text
    )


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/recommend", b"{}", 422, "either items or session"),
        ("/recommend", b'{"items": ["p1"], "k": 0}', 422, "k: "),
        ("/recommend", b'{"items": ["p1"], "denny": []}', 422, "denny"),
        ("/recommend", b'{"items": [null]}', 422, "items.0: "),
        ("/recommend", b'{"items": ["1.23E+11"]}', 422, "rounded"),
        ("/recommend", b'{"items": [], "where": {"colour": "red"}}', 422, "colour"),
        ("/recommend", b'{"items": [', 422, "not JSON"),
        ("/recommend", b"[" * 100_000, 400, "parsing"),
        ("/recommend", b" " * 5_000_000, 413, "Too Large"),
        ("/events", b'{"events": [{"session": "s", "item": "p1", "time": 4e9}]}', 422, "future"),
        ("/events", b'{"events": [{"session": "s", "item": "p1", "time": NaN}]}', 422, "time"),
        ("/events", b'{"events": [{"session": "undefined", "item": "p1"}]}', 422, "for none"),
        ("/catalogue", b'{"items": [{"item": "p1", "price": "dear"}]}', 422, "dear"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_its_cause(server, path, body, status, cause):
    answer = server.post(path, content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert cause in answer.text


def test_a_web_page_cannot_reach_it(server):
    assert server.get("/metrics", headers={"Host": "shop.example"}).status_code == 403
    assert "Content-Type" in server.post("/events", content='{"events": []}').text


def test_mistakes_at_the_start(folder, server, capsys):
    for options, cause in [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--port", server.base_url.port], "another --port"),
        (["--port=0", "--events", "no/such/folder.sqlite"], "cannot be used"),
    ]:
        assert stchgat("serve", folder, *options) == 2
        assert cause in capsys.readouterr().err


def test_events_count_once_and_survive_a_kill(folder):
    recommender, events = Recommender.load(folder), visits(30, "p1", "new")
    bare = [{"session": "s", "item": item} for item in ("p5", "p6", "p5")]
    named = [{"session": "s", "item": "p5", "id": number, "user": "alice"} for number in (1, 2)]
    recommender.observe(events + bare + [bare[0] | {"user": "alice"}] * 2)
    recommender.update_catalogue({"item": "cold", "category": "c0", "price": 1})
    recommender.withdraw(["p2"])
    rows = [{"item": "cold", "category": "c0", "price": 1}, {"item": "p2", "withdrawn": True}]
    pd.DataFrame(CATALOGUE).to_csv("items.csv", index=False)

    def check(server):
        assert server.ask(items=["p1"]) == same(recommender.recommend(["p1"]))
        assert server.ask(session="s") == same(recommender.recommend(["p5", "p6", *["p5"] * 3]))
        assert {"new", "cold"} < server.ask(items=["p1"], k=200).keys()

    with Server(folder) as server:
        for batch in events[:40], events[20:], *([event] for event in bare + named):
            server.tell(*batch)
            server.tell(*batch)
        assert server.post("/catalogue", json={"items": rows}).status_code == 200
        check(server)
        server.process.kill()
    with Server(folder) as server:
        server.tell(*events, *named)
        check(server)
        assert not any(b"alice" in path.read_bytes() for path in folder.glob("*.sqlite*"))
        assert server.post("/forget", json={"user": "alice"}).status_code == 200
        assert server.ask(session="s") == server.ask(items=[])
        server.tell({"session": "back", "item": "p7", "user": "alice"})
        server.post("/catalogue", json={"items": [{"item": "p2", "price": 2}]}).raise_for_status()
    assert (
        stchgat("update", folder, "--catalogue", "items.csv", "--output", folder, "--threads=1")
        == 0
    )
    assert "p2" not in dict(Recommender.load(folder).recommend(["p1"]))
    with Server(folder) as server:
        assert server.ask(session="back") == same(server.ask(items=["p7"], user="alice"))


def test_a_new_model_loses_no_request_or_event_and_a_damaged_one_is_refused(folder):
    log = shop_log(100, seed=1).set_axis(["session", "item", "time"], axis=1)
    late, is_over = visits(20, "p1", "late", start=START), []

    def keep_asking():
        while not is_over:
            server.ask(items=["p1"])
            time.sleep(0.01)

    with Server(folder) as server, ThreadPoolExecutor(1) as pool:
        first, asking = server.health()["model"], pool.submit(keep_asking)
        try:
            server.tell(*log.assign(time=log["time"] + LATER - START).to_dict("records"))
            server.post("/catalogue", json={"items": [{"item": "p2", "withdrawn": True}]})
            assert stchgat("update", folder, "--events", "--output", folder) == 0
            server.tell(*late)
            eventually(lambda: server.health()["model"] != first)
            updated = Recommender.load(folder)
            assert updated.pipeline.snapshot.clicks.count == len(shop_log(1000)) + len(log)
            updated.observe(late)
            assert server.ask(items=["p1"]) == same(expected := updated.recommend(["p1"]))
            assert "p2" not in dict(expected)

            (folder / "model/model.safetensors").write_bytes(b"cut short")
            eventually(lambda: server.health()["new_model"] == "refused")
            assert server.ask(items=["p1"]) == same(expected)
        finally:
            is_over.append(True)
        asking.result()


def test_workers_share_the_events_need_the_token_and_end_with_their_parent(folder):
    Path("denied.txt").write_text("p2\n")
    with Server(folder, "--workers=2", "--token=secret", "--deny=denied.txt") as server:
        assert server.health()["status"] == "ok"
        assert server.post("/recommend", json={"items": []}).status_code == 401
        server.headers = {"Authorization": "Bearer secret", "Connection": "close"}
        server.tell(*visits(5, "p1", "new"))
        time.sleep(1)
        for _ in range(20):
            assert {"new", "p2"} & server.ask(items=["p1"], k=200).keys() == {"new"}
        assert "stchgat_events_total 10.0" in server.get("/metrics").text
        workers = psutil.Process(server.process.pid).children()
        server.process.kill()

        def is_gone():
            try:
                return not server.get("/health")
            except httpx.TransportError as error:
                return isinstance(error, httpx.ConnectError)

        assert len(workers) >= 2
        eventually(is_gone)


def test_two_servers_share_redis_and_outlast_it(folder, tmp_path):
    redis, recommender = Redis(tmp_path), Recommender.load(folder)
    events, more = visits(20, "p1", "new"), visits(20, "p1", "newer", start=LATER + 1000)
    one, other = (Server(folder, "--events", redis.url) for _ in range(2))
    with one, other:
        with redis.running():
            one.tell(*events)
            other.tell(*events)
            recommender.observe(events)
            expected = same(recommender.recommend(["p1"]))
            assert one.ask(items=["p1"]) == other.ask(items=["p1"]) == expected
        answer = one.post("/events", json={"events": more})
        assert (answer.status_code, "Redis" in answer.text) == (503, True)
        assert one.ask(items=["p1"]) == expected
        eventually(lambda: one.health()["event_log"] == "unavailable")
        with redis.running():
            one.tell(*events, *more)
            recommender.observe(more)
            eventually(lambda: other.ask(items=["p1"]) == same(recommender.recommend(["p1"])))


def test_schemathesis_finds_no_fault(folder):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    checks += ",content_type_conformance,negative_data_rejection"
    with Server(folder) as server:
        page = str(server.base_url.join("/openapi.json"))
        command = [sys.executable, "-m", "schemathesis.cli", "run", page, "--checks", checks]
        options = ["--seed=1", "--max-examples=25", "--phases=examples,fuzzing"]
        result = subprocess.run(command + options, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        assert server.health()["status"] == "ok"
        assert "Traceback" not in server.log.read_text()
