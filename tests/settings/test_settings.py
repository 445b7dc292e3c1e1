import re

import pytest

from scripts import settings_reference
from stream_lism import Client
from stream_lism.model.errors import SettingsError
from stream_lism.settings.loading import Settings, load_settings


def test_the_environment_wins_over_the_file(tmp_path, monkeypatch):
    path = tmp_path / "settings.toml"
    path.write_text('\ufeff[kafka]\r\ninput_topic = "a"\r\ngroup_id = "b"\r\n', encoding="utf-8")
    monkeypatch.setenv("LISM_KAFKA__GROUP_ID", "c")
    monkeypatch.setenv("LISM_WORKER__INTERVAL_SECONDS", "2.5")
    monkeypatch.setenv("LISM_REDIS__PASSWORD", "[1]")
    monkeypatch.setenv("LISM_FEED__ID", '["store", "receipt"]')
    settings = load_settings(path)
    assert (settings.kafka.input_topic, settings.kafka.group_id) == ("a", "c")
    assert (settings.worker.interval_seconds, settings.feed.id) == (2.5, ("store", "receipt"))
    assert settings.redis.password.get_secret_value() == "[1]"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("LISM_KAFKA__INPUT", "x", "kafka.input: no such setting"),
        ("LISM_KAFAK__GROUP_ID", "x", "kafak: no such setting"),
        ("LISM_WORKER__INTERVAL_SECONDS", "soon", "worker.interval_seconds"),
        ("LISM_KAFKA__OUTPUT_TOPIC", "baskets", "must all differ"),
        ("LISM_KAFKA__PASSWORD", "hunter2", "needs security_protocol SASL_SSL"),
    ],
)
def test_a_wrong_setting_names_itself_and_not_its_value(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match=message) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_the_reference_is_current():
    assert settings_reference.PAGE.read_text() == settings_reference.page()
    assert settings_reference.EXAMPLE.read_text() == settings_reference.example()


def test_the_example_file_holds_the_defaults(tmp_path):
    path = tmp_path / "settings.toml"
    unnamed = re.sub(r"(?m)^# \[\w+\.NAME.*\n(#.*\n)*", "", settings_reference.example())
    path.write_text(re.sub(r"(?m)^# (\w+ = .+)$", r"\1", unnamed))
    assert load_settings(path).model_dump() == Settings().model_dump()


def test_a_client_does_not_fail_on_variables_that_it_does_not_use(monkeypatch):
    monkeypatch.setenv("LISM_KAFKA__BOOTSTRAP_SERVER", "mistyped")
    monkeypatch.setenv("LISM_REDIS__PREFIX", "shop")
    assert Client("redis://127.0.0.1:1")._store.keys.prefix == "shop"
    monkeypatch.setenv("LISM_REDIS__PREFX", "mistyped")
    with pytest.raises(SettingsError, match=r"redis\.prefx"):
        Client("redis://127.0.0.1:1")
