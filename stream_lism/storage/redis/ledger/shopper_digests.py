"""Hiding shoppers behind keyed digests, and the list of those who are to be forgotten."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import msgspec
import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.repeats import Digests
from stream_lism.model.errors import SettingsError
from stream_lism.settings.roles import ShopperSettings
from stream_lism.storage.redis.connection import Store, set_fields

_KEY_FIELD = "key"
_KEY_BYTES = 32


class _StoredKey(msgspec.Struct, frozen=True):
    """The key; if `sealed`, XORed with bytes that only the secret gives. `check` tells it."""

    key: bytes
    sealed: bool
    check: bytes


@dataclass(frozen=True)
class ShopperKey:
    """The key of a deployment's shopper digests. Without it, no guess at one can be tested."""

    key: bytes = field(repr=False)

    def digests(self, shoppers: Iterable[str]) -> Digests:
        keyed, parts = hashlib.blake2b(key=self.key, digest_size=8), []
        for shopper in shoppers:
            own = keyed.copy()
            own.update(shopper.encode(errors="surrogatepass"))
            parts.append(own.digest())
        return np.frombuffer(b"".join(parts), np.uint64)

    def hide(self, baskets: Baskets) -> Baskets:
        """The baskets with digests for shoppers. Those that have them already are left alone."""
        if (labels := baskets.shoppers) is None or labels.values.dtype == np.uint64:
            return baskets
        return replace(baskets, shoppers=Labels(self.digests(labels.values.tolist()), labels.codes))


def shopper_key(store: Store, settings: ShopperSettings) -> ShopperKey:
    """The deployment's key, which is made on first use. A new secret seals the existing one."""
    secret = settings.secret.get_secret_value() if settings.secret else None
    if not (packed := store.redis.hget(store.keys.shoppers, _KEY_FIELD)):
        # A key that follows from the secret alone outlives a wiped Redis.
        key = _stretched(secret) if secret else secrets.token_bytes(_KEY_BYTES)
        set_fields(store, store.keys.shoppers, {_KEY_FIELD: _packed(key, secret)}, overwrite=False)
        packed = store.redis.hget(store.keys.shoppers, _KEY_FIELD)
    stored = msgspec.json.decode(packed, type=_StoredKey)
    if stored.sealed and not secret:
        raise SettingsError("the stored shoppers are hidden with shoppers.secret, which is not set")
    key = _masked(stored.key, secret) if stored.sealed else stored.key
    if _check(key) != stored.check:
        raise SettingsError(
            "shoppers.secret is not the one that the stored shoppers are hidden with"
        )
    if secret and not stored.sealed:
        set_fields(store, store.keys.shoppers, {_KEY_FIELD: _packed(key, secret)})
    return ShopperKey(key)


def restore_shoppers(store: Store, saved: Mapping[bytes, bytes]) -> None:
    """Take on a backup's key and list. Under the same key, those forgotten since stay so."""
    if (theirs := saved.get(_KEY_FIELD.encode())) is None:
        return
    ours = store.redis.hget(store.keys.shoppers, _KEY_FIELD) or theirs
    if len({msgspec.json.decode(own, type=_StoredKey).check for own in (ours, theirs)}) > 1:
        store.redis.delete(store.keys.shoppers)
    fields = {name.decode(): value for name, value in saved.items()}
    set_fields(store, store.keys.shoppers, fields, overwrite=False)


def note_forgotten(store: Store, digests: Digests) -> None:
    set_fields(store, store.keys.shoppers, {f"{digest:016x}": "" for digest in digests.tolist()})


def read_forgotten(store: Store) -> Digests:
    """Sorted. Read after a manifest: `forget` goes on to replace every manifest's revision."""
    fields = (name for name, _ in store.redis.hscan_iter(store.keys.shoppers, count=2_000))
    listed = {int(name, 16) for name in fields if name.decode() != _KEY_FIELD}
    return np.array(sorted(listed), np.uint64)


def _packed(key: bytes, secret: str | None) -> bytes:
    return msgspec.json.encode(_StoredKey(_masked(key, secret), bool(secret), _check(key)))


def _masked(key: bytes, secret: str | None) -> bytes:
    return bytes(a ^ b for a, b in zip(key, _stretched(secret), strict=True)) if secret else key


@cache
def _stretched(secret: str) -> bytes:
    return hashlib.scrypt(
        secret.encode(), salt=b"stream-lism", n=1 << 14, r=8, p=1, dklen=_KEY_BYTES
    )


def _check(key: bytes) -> bytes:
    return hashlib.blake2b(key=key, digest_size=8, person=b"check").digest()
