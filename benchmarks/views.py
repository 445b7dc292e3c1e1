"""What forty store views add to a recompute of the main results."""

import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.harness import Row, require_equal, scaled
from benchmarks.rig.deployment import deployment
from benchmarks.rig.topics import baskets_with_shoppers, new_topic, private_kafka, send

VIEWS = 40


def measure() -> list[Row]:
    baskets = baskets_with_shoppers("cj_product")[:: scaled(1, 10)]
    stores = Counter(basket["attributes"]["store"] for basket in baskets).most_common(VIEWS)
    views = [f"store-{store}" for store, _ in stores]
    tables = "".join(f"[views.store-{store}]\nwhere.store = {store}\n" for store, _ in stores)
    spent = []
    with private_kafka() as kafka, tempfile.TemporaryDirectory() as folder:
        topic = send(kafka, new_topic(kafka), baskets)
        for settings in "", tables:
            with deployment(kafka, topic) as service:
                service.catch_up()
                (config := Path(folder, "views.toml")).write_text(settings)
                spent.append(service.run("worker", "--once", "--config", config).cpu)
                if settings:
                    made = [service.client.view(name).snapshot().baskets for name in views]
                    require_equal(made, [count for _, count in stores], "Baskets in the views")
    main, both = spent
    share = sum(count for _, count in stores) / len(baskets)
    note = f"whole `worker --once`; the stores have {share:.0%} of {len(baskets):,} baskets"
    what = f"Main results and {VIEWS} store views"
    return [
        Row(what, "CPU s", [both], "Three times the main alone", [3 * main], target=1, note=note)
    ]
