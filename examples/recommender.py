"""A recommender in front of a running service: it says what each cart is still missing.

    echo '["tortillas", "salsa"]' | python examples/recommender.py

It reads one cart a line and asks the service, which knows what is unavailable. While Redis is
away it answers from a local copy of the itemsets, which needs no network.
"""

import json
import sys

from stream_lism import Client, OutageError, Subscriber

TOP = 3


def from_the_model(client: Client, cart: list[str]) -> dict[str, object]:
    found = client.suggest(cart, TOP)
    return {"add": [suggestion.item for suggestion in found], "version": found.version}


def from_the_itemsets(subscriber: Subscriber, cart: list[str]) -> dict[str, object]:
    """The best-scored missing members of the itemsets that the cart touches."""
    scored = [
        member
        for intent in subscriber.intents(cart)
        for member in zip(intent.scores, intent.missing, strict=False)
    ]
    best = dict.fromkeys(item for _, item in sorted(scored, reverse=True))
    return {"add": list(best)[:TOP], "version": None}


def main() -> None:
    with Client() as client, Subscriber() as subscriber:
        subscriber.wait()
        for cart in map(json.loads, filter(str.strip, sys.stdin)):
            try:
                answer = from_the_model(client, cart)
            except OutageError:
                answer = from_the_itemsets(subscriber, cart)
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
