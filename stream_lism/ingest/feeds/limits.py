"""The sizes past which a message is refused, or an open basket is closed early."""

MAX_MESSAGE_BYTES = 8 << 20

# Always read. The parser gives up at the interpreter's recursion limit, which is well above this.
SAFE_NESTING = 200

# For each partition of a line feed.
MAX_OPEN_BASKETS = 20_000
MAX_OPEN_LINES = 200_000


def size_fault(payload: bytes) -> str | None:
    if len(payload) <= MAX_MESSAGE_BYTES:
        return None
    return f"the message has {len(payload):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
