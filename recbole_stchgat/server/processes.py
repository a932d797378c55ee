"""Starting a server's processes on one socket."""

import logging
import os
import signal
import socket
import threading
from functools import partial
from multiprocessing import parent_process
from tempfile import TemporaryDirectory
from typing import Any

import torch
import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.memory import release_freed_memory
from recbole_stchgat.server.app import create_app
from recbole_stchgat.server.options import ServerOptions
from recbole_stchgat.server.service import Service

logger = logging.getLogger(__name__)
_UVICORN: dict[str, Any] = {
    "log_level": "warning",
    "access_log": False,
    "lifespan": "on",
    "proxy_headers": False,
    "ws": "none",
    "timeout_graceful_shutdown": 10,
    "timeout_worker_healthcheck": 120,  # a worker that is loading a model may be slow to answer
}


def run_server(options: ServerOptions) -> None:
    torch.set_num_threads(1)  # a batch is too small to share, so more cores take more workers
    with _bound(options) as listener:
        service = Service(options)  # here, so that a mistake is reported once and clearly
        host, port = listener.getsockname()[:2]
        host = f"[{host}]" if ":" in host else host
        logger.info("Serving %s at http://%s:%d/docs", options.folder, host, port)
        if options.workers == 1:
            uvicorn.Server(uvicorn.Config(create_app(service), **_UVICORN)).run([listener])
            return
        service.journal.log.close()
        del service
        release_freed_memory()
        with TemporaryDirectory() as os.environ["PROMETHEUS_MULTIPROC_DIR"]:
            app = partial(_worker_app, options)
            config = uvicorn.Config(app, factory=True, workers=options.workers, **_UVICORN)
            Multiprocess(config, [listener]).run()


def _bound(options: ServerOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        return socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {options.port} of {options.host}: {error.strerror}. Choose "
            "another `port` or `host`."
        ) from error


def _worker_app(options: ServerOptions) -> FastAPI:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("recbole_stchgat").setLevel(logging.INFO)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    return create_app(Service(options))


def _stop_with_parent() -> None:
    """After `kill -9`, a worker that stayed would keep the port from the next server."""
    if parent := parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
