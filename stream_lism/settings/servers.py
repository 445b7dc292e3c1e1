"""How to reach Kafka and Redis."""

from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, model_validator

from stream_lism.settings.section import Section

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class KafkaSettings(Section):
    """The cluster, its topics and how to sign in."""

    bootstrap_servers: str = Field(
        "localhost:9092",
        pattern=r"^ *[\w.:\[\]-]+( *, *[\w.:\[\]-]+)* *$",
        description="Brokers as host:port, separated by commas.",
    )
    input_topic: TopicName = Field("baskets", description="Where baskets arrive.")
    output_topic: TopicName = Field("itemsets", description="Where itemsets are published.")
    dead_letter_topic: TopicName = Field("baskets.dead", description="Where bad messages go.")
    group_id: str = Field("stream-lism", min_length=1, description="The consumers' group.")
    input_partitions: int = Field(
        4, ge=1, description="The input topic's partitions, if it has to be created."
    )
    session_timeout_seconds: float = Field(
        10, ge=1, description="How long a silent consumer keeps its partitions."
    )
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL."
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."
    )
    username: str | None = Field(None, description="The SASL user.")
    password: SecretStr | None = Field(None, description="The SASL password.")
    ca_file: FilePath | None = Field(
        None, description="The certificates that TLS trusts, in place of the system's."
    )
    cert_file: FilePath | None = Field(None, description="This client's TLS certificate.")
    key_file: FilePath | None = Field(None, description="The key of that certificate.")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        protocol = self.security_protocol
        if len({self.input_topic, self.output_topic, self.dead_letter_topic}) < 3:
            raise ValueError("input_topic, output_topic and dead_letter_topic must all differ")
        if "SASL" in protocol and not (self.username and self.password):
            raise ValueError(f"security_protocol {protocol} needs a username and a password")
        if "SASL" not in protocol and (self.username or self.password):
            raise ValueError("a username or password needs security_protocol SASL_SSL")
        if "SSL" not in protocol and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need security_protocol SSL or SASL_SSL")
        return self


class RedisSettings(Section):
    """A single Redis, any node of a Redis Cluster, or Sentinels."""

    url: str = Field(
        "redis://localhost:6379/0",
        repr=False,
        description="redis://[user:password@]host:port/db, or rediss:// for TLS. For Sentinel, "
        "redis+sentinel://host:port,host:port/service/db or rediss+sentinel://.",
    )
    prefix: str = Field(
        "lism", pattern=r"^[\w.:-]+$", description="What every key's name starts with."
    )
    username: str | None = Field(None, description="The ACL user, unless the URL has one.")
    password: SecretStr | None = Field(None, description="The password, unless the URL has one.")
    sentinel_password: SecretStr | None = Field(None, description="The Sentinels' own password.")
    ca_file: FilePath | None = Field(None, description="Certificates that TLS also trusts.")
    cert_file: FilePath | None = Field(None, description="This client's TLS certificate.")
    key_file: FilePath | None = Field(None, description="The key of that certificate.")
    timeout_seconds: float = Field(5, gt=0, description="How long to wait for a reply.")

    @property
    def address(self) -> str:
        """Where the URL points, without anything secret."""
        return self.url.rpartition("@")[2].rpartition("://")[2].partition("?")[0]
