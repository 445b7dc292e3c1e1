"""Use an installed stream-lism from an empty folder, reaching each library that it depends on.

Run it with that installation's Python, while `make services-up` has the servers running.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import urllib.request
import uuid
from contextlib import chdir, closing
from pathlib import Path

COMMAND = Path(sys.executable).with_name("stream-lism")


def stream_lism(*arguments: str) -> str:
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, timeout=300)
    if done.returncode:
        sys.exit(f"stream-lism {' '.join(arguments)} exited {done.returncode}:\n{done.stderr}")
    return done.stdout


def expect(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"Expected {what}")


def check_files() -> None:
    expect("consume" in stream_lism("--help"), "the commands in --help")
    stream_lism("mine", "sales.csv", "--report", "report.html", "--output", "itemsets.xlsx")
    expect("g0-a" in Path("report.html").read_text("utf-8"), "itemsets in the report")
    expect("g0-a" in stream_lism("inspect", "itemsets.xlsx", "--layout", "baskets"), "a workbook")
    expect("g0-b" in stream_lism("rules", "--file", "sales.csv", "--json"), "rules")
    stream_lism("graph", "items.graphml", "--file", "sales.csv")
    expect("g0-b" in Path("items.graphml").read_text("utf-8"), "a graph")


def check_page() -> None:
    command = [str(COMMAND), "run", "sales.csv", "--port", "0"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        try:
            found = (re.search(rb"Explore them at (\S+)", line) for line in run.stderr or ())
            if not (address := next(filter(None, found), None)):
                sys.exit("`run sales.csv` ended before it served the page")
            cart, as_json = b'{"cart": ["g0-a"]}', {"Content-Type": "application/json"}
            for path, body, text in (("", None, b"<script"), ("api/suggest", cart, b"g0-b")):
                request = urllib.request.Request(address[1].decode() + path, body, as_json)
                with direct.open(request, timeout=120) as reply:
                    expect(text in reply.read(), f"{text!r} at /{path}")
        finally:
            run.terminate()


def check_service() -> None:
    from kafka import KafkaAdminClient
    from redis import Redis

    name = f"test-{uuid.uuid4().hex[:12]}"
    for setting in ("input_topic", "output_topic", "dead_letter_topic", "group_id"):
        os.environ[f"LISM_KAFKA__{setting.upper()}"] = f"{name}.{setting}"
    os.environ["LISM_REDIS__PREFIX"] = name
    try:
        stream_lism("produce", "sales.csv")
        stream_lism("consume", "--until-caught-up")
        stream_lism("worker", "--once")
        snapshot = json.loads(stream_lism("status", "--json"))["snapshot"]
        expect((snapshot["baskets"], snapshot["itemsets"]) == (400, 8), "all 8 itemsets in Redis")
    finally:
        with Redis() as redis, closing(KafkaAdminClient()) as admin:
            for key in redis.scan_iter(f"{name}:*"):
                redis.unlink(key)
            admin.delete_topics([own for own in admin.list_topics() if own.startswith(name)])


def main() -> None:
    for name in [name for name in os.environ if name.startswith(("LISM_", "PYTHONPATH"))]:
        del os.environ[name]
    chance = random.Random(0)
    lines = [f"{at},g{at % 8}-{part}\n" for at in range(400) for part in chance.sample("abcd", 3)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("sales.csv").write_text("".join(["order_id,product\n", *lines]))
        check_files()
        check_page()
        check_service()
    print(f"{stream_lism('--version').strip()} works on Python {sys.version.split()[0]}")


if __name__ == "__main__":
    main()
