"""The sizes past which a file is refused."""

MAX_LINE_BYTES = 16 << 20
MAX_JSON_DOCUMENT_BYTES = 1 << 30
MAX_COLUMNS = 200_000
MAX_SHEET_CELLS = 100_000_000

# Exports unpack to 3 to 20 times their size and sparse one-hot files to a few hundred times.
MAX_EXPANSION = 500
# Up to this many bytes, any expansion is harmless.
ALWAYS_UNPACKED_BYTES = 32 << 20
