import json
import re
import shlex
import subprocess
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
import typer
from kafka import KafkaAdminClient

from scripts.servers.process import program
from stream_lism.cli.app import make_app
from stream_lism.service.dead_letters import DeadLetter
from stream_lism.settings.loading import load_settings
from stream_lism.storage.kafka.cluster import KafkaBroker
from stream_lism.storage.kafka.output_messages import Replica, json_schema, messages_for
from stream_lism.storage.redis.keys import Keys
from stream_lism.storage.redis.snapshot.tables import read_snapshot
from tests.query.shop import write_jsonl

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    assert found
    return found


def lines(name):
    return [shlex.split(line) for block in blocks(name, "sh") for line in block.splitlines()]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_jsonl(tmp_path / "baskets.jsonl")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def output_topic(running, kafka_address, monkeypatch):
    monkeypatch.setenv("LISM_KAFKA__BOOTSTRAP_SERVERS", kafka_address)
    settings = load_settings().kafka
    broker, (info, itemsets) = KafkaBroker(settings), read_snapshot(running)
    broker.ensure(settings.output_topic, compacted=True)
    with closing(broker), closing(broker.writer()) as writer:
        writer.send(settings.output_topic, messages_for(Replica(), itemsets, info))
    yield
    with closing(KafkaAdminClient(bootstrap_servers=kafka_address)) as admin:
        admin.delete_topics([settings.output_topic])


def test_the_python_examples_run(folder, output_topic, capsys):
    for block in blocks("python", "python"):
        exec(block, {})
    printed = capsys.readouterr().out
    assert "unicorn is unknown" in printed
    assert "lacks ('scones',)" in printed


def test_each_redis_cli_line_gives_json(running, redis_url):
    redis_cli = program("redis-cli", "install Redis")
    for _, *words in lines("redis"):
        own = [word.replace("lism:", f"{running.keys.prefix}:") for word in words]
        printed = subprocess.check_output([redis_cli, "-u", redis_url, *own])
        assert all(map(json.loads, printed.rstrip(b"\n").split(b"\n"))), words


def test_every_key_is_documented(running):
    prefix, text, keys = running.keys.prefix, page("redis"), Keys("lism")
    for key in running.redis.scan_iter(f"{prefix}:{{snapshot}}:*", count=10_000):
        assert f"`{key.decode().rpartition(':')[2]}`" in text
    for name, member in vars(Keys).items():
        if isinstance(member, property):
            assert f"`{getattr(keys, name).removeprefix(keys.snapshot(''))}`" in text
        elif callable(member) and "partition" in member.__code__.co_varnames:
            assert f"`{member(keys, *['N', '*'][: member.__code__.co_argcount - 1])}`" in text


def test_the_example_messages_are_valid_and_make_a_whole_copy():
    replica = Replica()
    for block in blocks("topics", "json"):
        if "schema" in (message := json.loads(block)):
            jsonschema.validate(message, json_schema())
            replica.apply(message.get("id", "snapshot").encode(), block.encode())
        elif "reason" in message:
            assert set(message) == set(DeadLetter.__struct_fields__)
    assert replica.whole


def test_the_example_commands_run(folder, running, run):
    for _, *arguments in lines("commands"):
        assert run(*arguments).out or Path(arguments[-1]).stat().st_size


def test_the_commands_page_lists_exactly_the_commands():
    first_cells = re.findall(r"^\| (`.*?) \|", page("commands"), re.MULTILINE)
    listed = {name for cell in first_cells for name in re.findall(r"(?:^| )`([a-z-]+)", cell)}
    commands = typer.main.get_command(make_app()).commands
    assert {name for name in listed if not name.startswith("--")} == set(commands)
