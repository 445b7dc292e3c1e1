"""Start or stop Kafka and Redis on their default ports, with their state in .services/."""

import argparse
import sys
from collections.abc import Sequence

from scripts.servers.kafka import Kafka
from scripts.servers.process import STATE, Server, ServerError
from scripts.servers.redis import Redis


def up(servers: Sequence[Server]) -> None:
    """Start them all, or leave none of the new ones running."""
    stopped = [server for server in servers if server.pid is None]
    try:
        for server in stopped:
            print(f"Starting {server.name}...", flush=True)
            server.start(detached=True)
    except BaseException:
        for server in stopped:
            server.stop()
        raise
    for server in servers:
        print(f"{server.name} is running on {server.address} (pid {server.pid})")


def down(servers: Sequence[Server]) -> None:
    for server in servers:
        outcome = "was not running" if server.pid is None else "has stopped"
        server.stop()
        print(server.name, outcome)


def main() -> None:
    actions = {"up": up, "down": down}
    parser = argparse.ArgumentParser(prog="python -m scripts.servers", description=__doc__)
    parser.add_argument("action", choices=actions)
    action = actions[parser.parse_args().action]
    try:
        action([Redis(STATE / "redis", 6379), Kafka(STATE / "kafka", 9092, heap="1g")])
    except ServerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
