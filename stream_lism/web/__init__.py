"""The HTTP API, the live page and the report file."""
