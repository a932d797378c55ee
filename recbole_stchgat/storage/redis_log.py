"""The event log as Redis Streams, which the servers of several machines can share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.event_log import EVENTS, FORMAT, Entry, EventLog, LogUnavailable

_TIMEOUT = 2  # seconds
_FORMAT_KEY = "stchgat:format"
# Each stream has a hash from its entries' keys to their ids, which also holds the last position.
# A `keep` of 0 is for the stream of changes.
_APPEND = """
local stream, ids, keep = KEYS[1], KEYS[2], tonumber(ARGV[1])
local now = redis.call('TIME')
local position = math.max(now[1] * 1e6 + now[2], redis.call('HGET', ids, 'last') or 0)
for i = 2, #ARGV, 2 do
  local old = redis.call('HGET', ids, ARGV[i])
  if not old or keep == 0 then
    position = position + 1
    local id = redis.call('XADD', stream, string.format('%.0f-0', position), ARGV[i], ARGV[i + 1])
    redis.call('HSET', ids, ARGV[i], id, 'last', string.format('%.0f', position))
    if old then redis.call('XDEL', stream, old) end
  end
end
local excess = math.min(redis.call('XLEN', stream) - keep, #ARGV + 1000)
if keep > 0 and excess > 0 then
  for _, entry in ipairs(redis.call('XRANGE', stream, '-', '+', 'COUNT', excess)) do
    redis.call('HDEL', ids, entry[2][1])
    redis.call('XDEL', stream, entry[1])
  end
end
"""
_REMOVE = """
for _, key in ipairs(ARGV) do
  local id = redis.call('HGET', KEYS[2], key)
  if id then
    redis.call('XDEL', KEYS[1], id)
    redis.call('HDEL', KEYS[2], key)
  end
end
"""


class RedisLog(EventLog):
    """Redis need not be up when it is opened."""

    def __init__(self, url: str, keep: int) -> None:
        super().__init__(keep)
        try:
            self._redis: Any = redis.Redis.from_url(
                url,
                decode_responses=True,
                socket_timeout=_TIMEOUT,
                socket_connect_timeout=_TIMEOUT,
                retry=Retry(NoBackoff(), 0),  # the client should hear at once, and try again itself
            )
        except ValueError as error:
            raise UserError(f"`events` is no Redis URL: {error}") from None
        self._append, self._remove = map(self._redis.register_script, (_APPEND, _REMOVE))
        self._is_checked = False

    def append(self, stream: str, entries: Sequence[tuple[int, str]]) -> None:
        with self._failing_clearly():
            parts = [str(part) for entry in entries for part in entry]
            self._append(_keys(stream), [self.keep * (stream == EVENTS), *parts])

    def read(self, stream: str, after: int, limit: int) -> list[Entry]:
        with self._failing_clearly():
            found = self._redis.xrange(_keys(stream)[0], f"{after + 1}-0", count=limit)
        return [
            (int(name.partition("-")[0]), int(key), text)
            for name, fields in found
            for key, text in fields.items()
        ]

    def remove(self, stream: str, keys: Sequence[int]) -> None:
        with self._failing_clearly():
            self._remove(_keys(stream), keys)

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            if not self._is_checked:
                self._redis.setnx(_FORMAT_KEY, FORMAT)
                self.check_format(int(self._redis.get(_FORMAT_KEY)))
                self._is_checked = True
            yield
        except redis.RedisError as error:
            raise LogUnavailable(f"The event log in Redis cannot be used: {error}") from error


def _keys(stream: str) -> list[str]:
    return [f"stchgat:{stream}", f"stchgat:{stream}:ids"]
