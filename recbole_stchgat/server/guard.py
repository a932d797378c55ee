"""Who may ask."""

from contextlib import suppress
from functools import lru_cache
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from recbole_stchgat.server.options import is_loopback

_PUBLIC = {"/health", "/docs", "/openapi.json"}


class Guard:
    """It answers before a body is read."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_guarded = scope["type"] == "http" and scope["path"] not in _PUBLIC
        refusal = self._refusal(Headers(scope=scope)) if is_guarded else None
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        if self.token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and compare_digest(
                given.encode("latin-1"), self.token.encode()
            ):
                return None
            detail = "Send the server's token in the header 'Authorization: Bearer TOKEN'."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # A web page could point its own name at loopback, and a proxy opens it to other machines.
        if _names_loopback(headers.get("host", "localhost")):
            return None
        return JSONResponse(
            {"detail": "Without a token, the Host must be a loopback address."}, 403
        )


@lru_cache(16)
def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    return False
