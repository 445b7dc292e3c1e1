"""The consumer, the worker, what they keep and how they are watched."""

from typing import Literal

from pydantic import Field, SecretStr

from stream_lism.settings.section import Section


class ConsumerSettings(Section):
    """Neither setting changes a count."""

    batch_size: int = Field(
        100_000, ge=1, description="The most messages of one partition in one write to Redis."
    )
    flush_seconds: float = Field(
        0.25, ge=0, description="How long a consumer that has caught up holds a new basket."
    )


class WorkerSettings(Section):
    """When snapshots are made, and by whom."""

    interval_seconds: float = Field(10, gt=0, description="How often to look for new counts.")
    lease_seconds: float = Field(
        15, ge=1, description="How long a silent worker stays the active one."
    )
    scheduler: str | None = Field(
        None, description="A Dask scheduler to count on, such as tcp://host:8786; unset, threads."
    )


class RetentionSettings(Section):
    """What is deleted for good. To ignore old days and keep them, use a window."""

    days: int | None = Field(
        None, ge=1, description="Delete the baskets of all but this many newest days."
    )
    kept_baskets: int | None = Field(
        None, ge=1, description="Accepted, but has no effect: every basket is kept."
    )


class ShopperSettings(Section):
    """Shoppers are stored only as keyed digests."""

    secret: SecretStr | None = Field(
        None, description="Keeps the digests' key out of Redis and backups. It cannot be changed."
    )


class MonitoringSettings(Section):
    """Logs, metrics and health checks."""

    host: str = Field("127.0.0.1", description="The address for /metrics, /livez and /readyz.")
    port: int | None = Field(
        None, ge=1, le=65535, description="Their port on a consumer or worker; off if unset."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="debug, info, warning or error."
    )
    log_format: Literal["auto", "json", "text"] = Field(
        "auto", description="json, text, or auto for text in a terminal and JSON elsewhere."
    )
