"""Real servers for the tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
import redis

ROOT = Path(__file__).parents[2]


def eventually(check, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


class Server(httpx.Client):
    def __init__(self, folder, *options):
        self.log = Path(folder).parent / f"{uuid4().hex}.log"
        command = [sys.executable, "-m", "recbole_stchgat", "serve", folder, "--port=0", *options]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "STCHGAT_TOKEN": ""}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(list(map(str, command)), stderr=log, env=environment)
        super().__init__(timeout=120, trust_env=False)

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"(http://\S+)/docs", self.log.read_text())

        self.base_url = eventually(address, 180)[1]
        return super().__enter__()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        super().__exit__()

    def ask(self, **body):
        answer = self.post("/recommend", json=body)
        assert answer.status_code == 200, answer.text
        return {each["item"]: each["score"] for each in answer.json()["items"]}

    def tell(self, *events):
        answer = self.post("/events", json={"events": events})
        assert answer.status_code == 200, answer.text

    def health(self):
        return self.get("/health").json()


class Redis:
    """One of the tests' own, since they stop it and start it again."""

    def __init__(self, folder):
        if not shutil.which("redis-server"):
            pytest.skip("needs the program redis-server")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.url = folder, f"redis://127.0.0.1:{self.port}"

    @contextmanager
    def running(self):
        options = f"--bind 127.0.0.1 --port {self.port} --appendonly yes --appendfsync always"
        command = ["redis-server", *options.split(), "--dir", self.folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                eventually(self._answers)
                yield
            finally:
                process.kill()

    def _answers(self):
        try:
            return redis.Redis.from_url(self.url).ping()
        except redis.RedisError:
            return False
