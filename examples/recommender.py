"""A recommender in front of a running service: it says what each cart is still missing.

    echo '["tortillas", "salsa"]' | python examples/recommender.py

It reads one cart a line and answers from a local copy of the itemsets, so a request never waits
for the network and an outage of Kafka or the service does not stop it.
"""

import json
import sys

from stream_lism import Subscriber


def recommend(subscriber: Subscriber, cart: list[str]) -> list[dict[str, object]]:
    """What is missing from the three intents that the cart is furthest into."""
    unfinished = [intent for intent in subscriber.intents(cart) if intent.missing]
    return [{"intent": intent.itemset.name, "add": intent.missing} for intent in unfinished[:3]]


def main() -> None:
    with Subscriber() as subscriber:
        subscriber.wait()
        for line in filter(str.strip, sys.stdin):
            print(json.dumps(recommend(subscriber, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
