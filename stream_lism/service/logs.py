"""Logs on standard error: a line of text for a person, or of JSON for a collector."""

import logging
import sys
from datetime import UTC, datetime

import msgspec

from stream_lism.settings.roles import MonitoringSettings


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | getattr(record, "fields", {})
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(entry).decode()


def configure_logs(settings: MonitoringSettings) -> None:
    as_text = {"text": True, "json": False, "auto": sys.stderr.isatty()}[settings.log_format]
    text = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%S")
    handler = logging.StreamHandler()
    handler.setFormatter(text if as_text else _JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("stream_lism").setLevel(settings.log_level.upper())
    # The client logs every retry, and at its finest level payloads too. We log the outage once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
