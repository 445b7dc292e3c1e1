"""Servers that are replaced while the service runs."""

from contextlib import closing, suppress

from kafka.errors import KafkaError

from scripts.servers.kafka import ThreeBrokers
from scripts.servers.process import HOST
from scripts.servers.redis import Redis
from scripts.servers.redis_groups import Cluster
from stream_lism import Client
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.chaos.proxy import Proxy, Trap
from tests.end_to_end.deployment import Deployment
from tests.end_to_end.oracle import check_counts, check_output

BASKETS = 1_000


def feed_and_check(deployment, shop):
    deployment.send(shop.messages(BASKETS))
    check_output(deployment, len(shop.tally))
    check_counts(deployment, shop.tally)


def test_three_brokers_that_lose_the_output_topics_leader(stack, shop, tmp_path, redis_url):
    kafka = stack.enter_context(ThreeBrokers(tmp_path / "kafka"))
    settings = {"kafka.replication_factor": 3}
    deployment = stack.enter_context(Deployment(tmp_path, kafka.address, redis_url, settings))
    services = [deployment.start("consume"), deployment.start("worker")]
    deployment.until(lambda: all(own.is_ready() for own in services), "both to make their topics")
    feed_and_check(deployment, shop)

    def partitions():
        topics = [deployment.output, deployment.input, deployment.dead]
        with closing(deployment.new_admin()) as admin:
            found = {own["name"]: own["partitions"] for own in admin.describe_topics(topics)}
        return [own for topic in topics for own in found[topic]]

    assert {len(own["replica_nodes"]) for own in partitions()} == {3}
    leader = partitions()[0]["leader_id"]
    deployment.send(shop.messages(BASKETS))
    kafka.nodes[leader].kill()

    def replaced():
        with suppress(KafkaError):  # Until then, the test's own clients may ask the dead one.
            return all(leader not in own["isr_nodes"] for own in partitions())

    deployment.until(replaced, "new leaders")
    feed_and_check(deployment, shop)


def test_a_cluster_that_loses_the_first_node_of_its_url(deploy, stack, shop, tmp_path):
    cluster = stack.enter_context(Cluster(tmp_path / "cluster", replicated=True))
    url = f"redis://{cluster.nodes[0].address},{cluster.nodes[1].address}"
    deployment = deploy(url)
    deployment.create_input()
    deployment.start("consume"), deployment.start("worker")
    feed_and_check(deployment, shop)

    assert int(cluster.nodes[0].command("DBSIZE"))
    deployment.send(shop.messages(BASKETS))
    cluster.nodes[0].kill()
    deployment.until(lambda: "role:master" in cluster.replicas[0].command("INFO"), "the failover")
    feed_and_check(deployment, shop)
    with Client(url, deployment.name) as newcomer:
        assert newcomer.status().baskets == 3 * BASKETS


def test_an_address_that_moves_to_a_new_primary_is_followed(
    deploy, stack, own_redis, shop, tmp_path
):
    """As at a managed Redis: open connections stay with the old primary, which is now a replica."""
    following = ["repl-diskless-sync-delay 0", f"replicaof {HOST} {own_redis.port}"]
    own_redis.command("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    new = stack.enter_context(Redis(tmp_path / "new", config=following))
    address = stack.enter_context(closing(Proxy(own_redis.port, Trap())))
    deployment = deploy(address.url)
    deployment.create_input()
    deployment.start("consume"), deployment.start("worker")
    feed_and_check(deployment, shop)
    deployment.until(lambda: "master_link_status:up" in new.command("INFO"), "replication")

    new.command("REPLICAOF", "NO", "ONE")
    address.redis_port = new.port
    own_redis.command("REPLICAOF", HOST, new.port)
    assert add_exclusions(deployment.store, ["never sold"]), "a client's write follows too"
    feed_and_check(deployment, shop)
