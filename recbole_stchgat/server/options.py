"""How a server is to run."""

from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError, check_count


@dataclass(frozen=True)
class ServerOptions:
    """docs/serving.md describes each option."""

    folder: Path
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    events: Any = field(default=None, repr=False)
    keep_events: int = 1_000_000
    token: str | None = field(default=None, repr=False)
    allow: Any = None
    deny: Any = None
    exact: bool = False
    model: str | type | None = None

    def __post_init__(self) -> None:
        check_count("workers", self.workers)
        check_count("keep_events", self.keep_events)
        if self.port not in range(65536):
            raise UserError(f"`port` must be from 0 to 65535, not {self.port!r}.")
        if not (self.token or is_loopback(self.host)):
            raise UserError(
                f"Other machines can reach '{self.host}', so it needs a token. Set STCHGAT_TOKEN "
                "to a long random text, or give `token`."
            )


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
