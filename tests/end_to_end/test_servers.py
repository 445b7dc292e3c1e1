"""The same job on each kind of Redis."""

import gzip
import json

from scripts.servers.redis import Valkey
from scripts.servers.redis_groups import Cluster, Sentinel, WatchedPair
from tests.end_to_end.oracle import Tally, check_counts, check_output
from tests.end_to_end.scenario import check_results, run_scenario, start_consumers

BASKETS = 4_000


def test_a_year_of_grocery_baskets(deployment, shared):
    file, tally = shared / "data" / "cj_product.jsonl.gz", Tally()
    with gzip.open(file) as lines:
        for line in lines:
            tally.add(json.loads(line)["items"])
    run_scenario(deployment, file, tally)


def test_plain_servers(deployment, shop, tmp_path):
    run_scenario(deployment, shop.write(tmp_path / "shop.jsonl", BASKETS), shop.tally)
    items, together = shop.tally.together()
    [row] = deployment.rows("count", items[0], items[1])
    assert row["count"] == together[0, 1] > 0


def test_valkey(deploy, stack, shop, tmp_path):
    deployment = deploy(stack.enter_context(Valkey(tmp_path / "valkey")).url)
    run_scenario(deployment, shop.write(tmp_path / "shop.jsonl", BASKETS), shop.tally)


def test_a_cluster_of_three_masters_with_backup_and_restore(deploy, stack, shop, tmp_path):
    cluster = stack.enter_context(Cluster(tmp_path / "cluster"))
    deployment = deploy(cluster.url)
    run_scenario(deployment, shop.write(tmp_path / "shop.jsonl", BASKETS), shop.tally)
    assert all(int(node.command("DBSIZE")) for node in cluster.nodes)

    before = deployment.rows("itemsets")
    deployment.run("backup", tmp_path / "backup")
    for node in cluster.nodes:
        node.command("FLUSHALL")
    deployment.run("restore", tmp_path / "backup")
    check_counts(deployment, shop.tally)
    assert deployment.rows("itemsets") == before

    # The service goes on from the backup, and through the loss of each master in turn.
    services = [deployment.start("consume"), deployment.start("worker")]
    deployment.until(lambda: all(own.is_ready() for own in services), "both to start")
    for node in cluster.nodes:
        node.kill()
        deployment.send(shop.messages(500))
        node.start()
        deployment.until_counted(len(shop.tally))
    check_counts(deployment, shop.tally)
    check_output(deployment, len(shop.tally))


def test_a_sentinel_failover_that_loses_writes(deploy, stack, shop, tmp_path):
    pair = stack.enter_context(WatchedPair(tmp_path / "pair"))
    deployment = deploy(f"redis+sentinel://{pair.sentinel.address}/{pair.service}/0")
    parts = [shop.write(tmp_path / f"{part}.jsonl", BASKETS) for part in range(3)]
    master, replica = pair.nodes
    consumers = start_consumers(deployment)
    deployment.run("produce", parts[0])
    deployment.until_counted(BASKETS)

    # The replica is cut off, so it misses the second part.
    replica.pause()
    master.command("CLIENT", "KILL", "TYPE", "replica")
    deployment.run("produce", parts[1])
    deployment.until_counted(2 * BASKETS)
    last_part = deployment.launch("produce", parts[2])
    master.kill()
    replica.resume()
    deployment.until(lambda: pair.master is replica, "Sentinel to promote the replica")
    assert last_part.wait() == 0

    deployment.until_counted(3 * BASKETS)
    assert sum(own.metric("lism_baskets_total") for own in consumers) > 3 * BASKETS, "no recount"
    whole = tmp_path / "whole.jsonl"
    whole.write_bytes(b"".join(part.read_bytes() for part in parts))
    check_results(deployment, whole, shop.tally)


def test_a_sentinel_that_refuses_its_password_names_the_setting(deployment, stack, tmp_path):
    sentinel = stack.enter_context(Sentinel(tmp_path / "sentinel", config=["requirepass right"]))
    settings = {
        "redis.url": f"redis+sentinel://{sentinel.address}/lism/0",
        "redis.sentinel_password": "s3cr3t",
    }
    process = deployment.launch("itemsets", settings=settings)
    assert process.wait() == 1
    assert process.log == "Error: a Sentinel refused redis.sentinel_password\n"
