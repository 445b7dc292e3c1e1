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
    group_id: str = Field(
        "stream-lism",
        min_length=1,
        description="The consumers' group. If an older deployment is in it, this one adds its "
        "own id to the name.",
    )
    input_partitions: int = Field(
        4, ge=1, description="The input topic's partitions, if it has to be created."
    )
    replication_factor: int | None = Field(
        None, ge=1, description="For topics that have to be created; the broker's default if unset."
    )
    take_over_from: str | None = Field(
        None,
        description="The id, as a refusal gives it, of a Kafka cluster that the feed has left, or "
        "of a deployment whose output topic this one takes over.",
    )
    session_timeout_seconds: float = Field(
        10, ge=1, description="How long a silent consumer keeps its partitions."
    )
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL."
    )
    sasl_mechanism: Literal[
        "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"
    ] = Field(
        "PLAIN", description="PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM."
    )
    username: str | None = Field(None, description="The SASL user, or the OAuth client's id.")
    password: SecretStr | None = Field(None, description="Its password or secret.")
    token_url: str | None = Field(
        None,
        pattern=r"^(https://|http://(localhost|127\.0\.0\.1)[:/])",
        description="For OAUTHBEARER: the https address that gives that client its tokens.",
    )
    token_scope: str | None = Field(None, description="The scope to ask it for.")
    token_file: FilePath | None = Field(
        None, description="For OAUTHBEARER: a file that always holds a current token."
    )
    ca_file: FilePath | None = Field(
        None, description="The certificates that TLS trusts, in place of the system's."
    )
    cert_file: FilePath | None = Field(None, description="This client's TLS certificate.")
    key_file: FilePath | None = Field(None, description="The key of that certificate.")
    options: dict[str, bool | int | float | str] = Field(
        {},
        repr=False,
        description="More options for kafka-python's clients, such as request_timeout_ms.",
    )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        protocol = self.security_protocol
        if len({self.input_topic, self.output_topic, self.dead_letter_topic}) < 3:
            raise ValueError("input_topic, output_topic and dead_letter_topic must all differ")
        oauth, iam = self.sasl_mechanism == "OAUTHBEARER", self.sasl_mechanism == "AWS_MSK_IAM"
        if (oauth and "SASL" not in protocol) or (iam and protocol != "SASL_SSL"):
            raise ValueError(f"{self.sasl_mechanism} needs security_protocol SASL_SSL")
        if bool(self.token_url) + bool(self.token_file) != oauth:
            raise ValueError("sasl_mechanism OAUTHBEARER goes with one of token_url and token_file")
        if "SASL" in protocol and not (iam or self.token_file or (self.username and self.password)):
            raise ValueError(f"security_protocol {protocol} needs a username and a password")
        if "SASL" not in protocol and (self.username or self.password):
            raise ValueError("a username or password needs security_protocol SASL_SSL")
        if "SSL" not in protocol and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need security_protocol SSL or SASL_SSL")
        return self


class RedisSettings(Section):
    """A single Redis, nodes of a Redis Cluster, or Sentinels."""

    url: str = Field(
        "redis://localhost:6379/0",
        repr=False,
        description="redis://[user:password@]host:port/db, or rediss:// for TLS. A Cluster may "
        "list several nodes, as host:port,host:port. For Sentinel, "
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
