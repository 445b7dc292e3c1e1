"""The whole job, as a user would run it, with every result checked."""

from kafka.errors import RetriableError

from stream_lism import Client
from tests.end_to_end.oracle import check_counts, check_output


def start_consumers(deployment):
    """Two consumers, once each of them has partitions."""
    consumers = [deployment.start("consume") for _ in range(2)]

    def sharing():
        try:
            group = deployment.admin.describe_groups([deployment.name])[deployment.name]
        except RetriableError:
            return False  # A new broker has no coordinator yet.
        return group["group_state"] == "Stable" and len(group["members"]) == 2

    deployment.until(sharing, "the group to form")
    return consumers


def run_scenario(deployment, file, tally):
    consumers = start_consumers(deployment)
    deployment.run("produce", file)
    deployment.until_counted(len(tally))
    assert len(deployment.offsets()) == 4
    # A consumer counts a write in its metrics just after Redis has it.
    deployment.until(
        lambda: all(own.metric("lism_baskets_total") for own in consumers), "both to have counted"
    )
    check_results(deployment, file, tally)
    deployment.stop(*consumers)


def check_results(deployment, file, tally):
    """The worker starts only now: with an earlier snapshot it would keep to that one's itemsets."""
    worker, mine = deployment.start("worker"), deployment.launch("mine", file, "--json")
    check_counts(deployment, tally)
    _, published = check_output(deployment, len(tally))
    assert {row["id"]: set(row["items"]) for row in mine.rows()} == published

    client = Client.from_store(deployment.store)
    best = client.itemsets()[0]
    first, second, *_ = best.items
    items, together = tally.together()
    assert client.count(first, second) == together[items.index(first), items.index(second)]
    assert best in client.itemsets(first)
    assert {own.item for own in client.related(first)} & set(best.items)
    model = deployment.store.keys.snapshot("model")
    deployment.until(lambda: deployment.store.redis.exists(model), "the suggestions' model")
    assert {own.item for own in client.suggest([first])} & set(best.items)
    [status] = deployment.rows("status")
    assert (status["baskets"], status["rejected"], status["lag"]) == (len(tally), 0, 0)
    deployment.stop(worker)
