import hashlib
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from recbole_stchgat import UserError
from recbole_stchgat.data.tags import row_count
from recbole_stchgat.storage.benchmarks import BENCHMARKS, Benchmark, load_benchmark

FILES = {
    "all_train_seq.txt": pickle.dumps([[5, 6, 7], [6, 5]]),
    "test.txt": pickle.dumps(([[5, 9], [5], [7]], [6, 9, 5])),
}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves files from this machine as the benchmark `toy`, and returns the server."""
    (site := tmp_path / "site").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("STCHGAT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(files, hashed=None):
        for name, content in files.items():
            (site / name).write_bytes(content)
        hashes = {
            n: hashlib.sha256(content).hexdigest() for n, content in (hashed or files).items()
        }
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(BENCHMARKS, "toy", Benchmark(address, hashes))
        return server

    yield publish
    server.shutdown()
    server.server_close()


def test_a_benchmark_is_downloaded_once(publish, tmp_path, capsys):
    server = publish(FILES)
    split = load_benchmark("toy", tmp_path / "toy")
    assert "100%" in capsys.readouterr().err
    assert [[split.tokens[i] for i in s] for s in split.test.clicks.tolist()] == [
        ["5", "9", "6"],
        ["7", "5"],
    ]
    server.shutdown()
    server.server_close()
    assert load_benchmark("toy", tmp_path / "toy").tokens == split.tokens
    assert {file.name for file in (tmp_path / "toy").iterdir()} == set(FILES)


def test_a_download_with_the_wrong_hash_is_not_kept(publish, tmp_path):
    publish(FILES | {"all_train_seq.txt": FILES["all_train_seq.txt"][:-3]}, hashed=FILES)
    with pytest.raises(UserError, match="SHA-256"):
        load_benchmark("toy", tmp_path / "toy")
    assert not (tmp_path / "toy").exists()


def test_offline_the_message_gives_the_address(publish, tmp_path):
    server = publish(FILES)
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match=r"http://127.0.0.1:\d+/all_train_seq.txt.*STCHGAT_DATA"):
        load_benchmark("toy", tmp_path / "toy")


def test_a_pickle_may_hold_no_class(publish, tmp_path):
    publish(FILES | {"all_train_seq.txt": pickle.dumps([range(3)])})
    with pytest.raises(UserError, match="lists only"):
        load_benchmark("toy", tmp_path / "toy")


@pytest.mark.parametrize(
    ("name", "sessions", "prefixes", "items"),
    [
        ("diginetica", (186_670, 15_963), (719_470, 60_858), 43_097),
        ("yoochoose1_64", (116_167, 15_324), (369_859, 55_898), 17_376),
        ("tmall", (65_286, 1_027), (351_268, 25_898), 40_727),
        ("retailrocket", (126_168, 4_735), (433_648, 15_132), 36_968),
    ],
)
def test_the_published_counts(name, sessions, prefixes, items, real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("STCHGAT_DATA", str(real_data))
    split = load_benchmark(name, tmp_path)
    assert (len(split.train), len(split.test)) == sessions
    assert (row_count(split.train), row_count(split.test)) == prefixes
    assert len(split.vocabulary(split.train)) == 1 + items
