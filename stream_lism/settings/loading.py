"""All settings together: from the environment, then a TOML file, then the defaults."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from pydantic import Field, ValidationError, model_validator

from stream_lism.model.errors import SettingsError
from stream_lism.model.scope import Scope
from stream_lism.settings.feed import (
    CatalogueSettings,
    FeedSettings,
    Input,
    SourceName,
    SourceSettings,
)
from stream_lism.settings.files import FileSettings
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.roles import (
    ConsumerSettings,
    MonitoringSettings,
    RetentionSettings,
    ShopperSettings,
    WorkerSettings,
)
from stream_lism.settings.section import Section, settings_error
from stream_lism.settings.servers import KafkaSettings, RedisSettings
from stream_lism.settings.views import MOST_VIEWS, ViewName, ViewSettings
from stream_lism.settings.web import WebSettings
from stream_lism.settings.window import WindowSettings

ENVIRONMENT_PREFIX = "LISM_"


class Settings(Section):
    """`kafka.input_topic` is `input_topic` under `[kafka]`, or `LISM_KAFKA__INPUT_TOPIC`."""

    kafka: KafkaSettings = Field(default_factory=KafkaSettings.model_construct)
    redis: RedisSettings = Field(default_factory=RedisSettings.model_construct)
    feed: FeedSettings = Field(default_factory=FeedSettings.model_construct)
    sources: dict[SourceName, SourceSettings] = Field({})
    catalogue: CatalogueSettings = Field(default_factory=CatalogueSettings.model_construct)
    files: FileSettings = Field(default_factory=FileSettings.model_construct)
    consumer: ConsumerSettings = Field(default_factory=ConsumerSettings.model_construct)
    worker: WorkerSettings = Field(default_factory=WorkerSettings.model_construct)
    mining: MiningSettings = Field(default_factory=MiningSettings.model_construct)
    window: WindowSettings = Field(default_factory=WindowSettings.model_construct)
    views: dict[ViewName, ViewSettings] = Field({}, max_length=MOST_VIEWS)
    retention: RetentionSettings = Field(default_factory=RetentionSettings.model_construct)
    shoppers: ShopperSettings = Field(default_factory=ShopperSettings.model_construct)
    web: WebSettings = Field(default_factory=WebSettings.model_construct)
    monitoring: MonitoringSettings = Field(default_factory=MonitoringSettings.model_construct)

    @model_validator(mode="after")
    def _each_has_its_own_topic(self) -> Self:
        taken = {self.kafka.output_topic, self.kafka.dead_letter_topic}
        topics = {f"sources.{name}": own.topic for name, own in self.sources.items()}
        if self.kafka.input_topic not in topics.values():
            taken.add(self.kafka.input_topic)
        topics |= {f"views.{name}": self.topic_of_view(name) for name in self.views}
        for section, topic in topics.items():
            if topic in taken:
                raise ValueError(f"{section}.topic: {topic} is already used for something else")
            taken.add(topic)
        return self

    def topic_of_view(self, name: str) -> str:
        return self.views[name].topic or f"{self.kafka.output_topic}.{name}"

    @property
    def inputs(self) -> list[Input]:
        """The topics to count. Beside sources, `kafka.input_topic` is one only if it is set up."""
        sources = [Input(own.topic, own, name) for name, own in self.sources.items()]
        set_up = "input_topic" in self.kafka.model_fields_set or self.feed.model_fields_set
        if sources and (not set_up or any(own.topic == self.kafka.input_topic for own in sources)):
            return sources
        return [Input(self.kafka.input_topic, self.feed), *sources]

    def input_of(self, source: str) -> Input:
        if source not in self.sources:
            known = ", ".join(self.sources) or "none"
            raise SettingsError(f"there is no [sources.{source}]; the settings have: {known}")
        return Input(self.sources[source].topic, self.sources[source], source)

    def scope(self) -> Scope:
        """The scope of the main results."""
        return self.window.scope(level=self.catalogue.level)


def load_settings(config: Path | None = None, *, only: str = "") -> Settings:
    """Read and check the settings. An unknown key is an error, in the environment too.

    With `only`, the variables of other sections are left alone, right or wrong.
    """
    given = _read_toml(config) if config else {}
    for name, text in os.environ.items():
        # A name with no section, such as Kubernetes' LISM_PORT, is somebody else's.
        if name.startswith(ENVIRONMENT_PREFIX) and "__" in name and text:
            *sections, key = name.removeprefix(ENVIRONMENT_PREFIX).lower().split("__")
            if only and sections[0] != only:
                continue
            table = given
            for section in sections:
                if not isinstance(table := table.setdefault(section, {}), dict):
                    raise SettingsError(f"{name}: {section} is not a group of settings")
            table[key] = (
                text if key.endswith(("password", "secret", "token")) else _structured(text)
            )
    try:
        return Settings.model_validate(given) if given else Settings.model_construct()
    except ValidationError as error:
        raise settings_error(error) from None


def _structured(text: str) -> object:
    """A list or a table is written as JSON."""
    if text.startswith(("[", "{")):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text)
    return text


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text, as TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
