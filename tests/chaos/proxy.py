"""A loopback proxy before Redis, which can hold one command back or lose its reply."""

import socket
import threading
from contextlib import suppress

from scripts.servers.process import HOST, free_port

# What tells these commands from all others. A write starts by staging and ends in a commit.
STAGE = (b"SADD", b":manifest")
COMMIT = (b"SCARD", b":manifest")
SWAP = (b"RENAME", b"{snapshot}:about")
LOAD = (b"HGETALL", b":manifest")


class Held:
    """A command that has left its client and not yet reached Redis."""

    def __init__(self, proxy, command):
        self.proxy, self.command = proxy, command
        self.released, self.answered = threading.Event(), threading.Event()
        self.discarded = self.loses_reply = False

    def release(self):
        self.released.set()

    def discard(self):
        self.discarded = True
        self.release()

    def land(self, *, lose_reply=False):
        """Let it through, and wait for Redis's reply or the end of the connection."""
        self.loses_reply = lose_reply
        self.release()
        self.answered.wait()


class Trap:
    """Once set, it holds the first command with all the given words, at one proxy or at any."""

    def __init__(self):
        self.held = None
        self._words = self._proxy = None
        self._lock = threading.Lock()

    def set(self, words, proxy=None):
        with self._lock:
            self.held, self._words, self._proxy = None, words, proxy

    def catch(self, proxy, command):
        with self._lock:
            here = self._words and self._proxy in (None, proxy)
            if here and all(word in command for word in self._words):
                self.held, self._words = Held(proxy, command), None
                return self.held
        return None


class Proxy:
    """One process's way to Redis, so that a held command tells whose it is."""

    def __init__(self, redis_port, trap):
        self.redis_port, self._trap = redis_port, trap
        self._listener = socket.create_server((HOST, free_port()))
        self.url = f"redis://{HOST}:{self._listener.getsockname()[1]}/0"
        _in_background(self._accept)

    def close(self):
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        awaited = []
        with suppress(OSError), client, socket.create_connection((HOST, self.redis_port)) as redis:
            for end in (client, redis):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _in_background(_pass_replies, redis, client, awaited)
            try:
                while command := client.recv(1 << 20):
                    if held := self._trap.catch(self, command):
                        held.released.wait()
                        if held.discarded:
                            return
                        awaited.append(held)
                    redis.sendall(command)
            finally:
                _hang_up(redis)
                for held in awaited:
                    held.answered.set()


def _pass_replies(redis, client, awaited):
    with suppress(OSError):
        while reply := redis.recv(1 << 20):
            if awaited:
                if awaited[0].loses_reply:
                    break
                awaited.pop().answered.set()
            client.sendall(reply)
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)


def _hang_up(connection):
    """Closing alone would not wake the thread that waits on it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def _in_background(job, *arguments):
    threading.Thread(target=job, args=arguments, daemon=True).start()
