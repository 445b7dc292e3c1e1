"""The lease that makes one worker the active one."""

import secrets
import threading
from contextlib import suppress

from stream_lism.model.errors import LismError, OutageError
from stream_lism.storage.redis.connection import Store, redis_errors

_IF_OURS = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
_RENEW = _IF_OURS + "return redis.call('PEXPIRE', KEYS[1], ARGV[2])"
_RELEASE = _IF_OURS + "return redis.call('DEL', KEYS[1])"


class LeaseLost(OutageError):
    """The lease has passed to another worker, or has run out."""

    def __init__(self, message: str = "this worker no longer holds the lease") -> None:
        super().__init__(message)


class Lease:
    """The right to be the active worker. A thread renews it, so that long mining cannot lose it."""

    def __init__(self, store: Store, seconds: float) -> None:
        self.token = secrets.token_hex(8)
        self._store = store
        self._seconds = seconds
        self._ended = threading.Event()

    def acquire(self, *, by_force: bool = False) -> bool:
        redis, key = self._store.redis, self._store.keys.lease
        with redis_errors():
            redis.set(key, self.token, nx=not by_force, px=int(self._seconds * 1000))
        # Asking again also tells the truth when the first command was sent twice.
        if not self._run(_RENEW):
            return False
        threading.Thread(target=self._keep_renewing, name="lease", daemon=True).start()
        return True

    def confirm(self) -> None:
        if not self._run(_RENEW):
            raise LeaseLost

    def release(self) -> None:
        self._ended.set()
        with suppress(LismError):
            self._run(_RELEASE)

    def _keep_renewing(self) -> None:
        while not self._ended.wait(self._seconds / 4):
            with suppress(LismError):
                self._run(_RENEW)

    def _run(self, script: str) -> bool:
        key, milliseconds = self._store.keys.lease, int(self._seconds * 1000)
        with redis_errors():
            return bool(self._store.redis.eval(script, 1, key, self.token, milliseconds))
