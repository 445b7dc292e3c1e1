"""The errors that users meet. Each message names the cause and, where there is one, the fix."""


class LismError(Exception):
    """The base of every error that stream-lism raises on purpose."""


class InputError(LismError, ValueError):
    """A file, basket or argument cannot be understood, or is past a stated limit."""


class SettingsError(LismError, ValueError):
    """A setting, ours or a server's, is wrong. Trying again will not help."""


class OutageError(LismError):
    """A server is away or full. Services pause and try again."""


class DamageError(LismError):
    """Stored state is missing or corrupt."""


class NoSnapshotError(LismError):
    """The worker has not published anything yet."""
