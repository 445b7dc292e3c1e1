"""What can happen to the input topic under a running consumer."""

from kafka import TopicPartition

from tests.end_to_end.oracle import check_counts
from tests.end_to_end.shop import Shop


def test_aborted_transactions_are_not_counted_and_leave_no_lag(deployment, shop):
    deployment.create_input()
    deployment.start("consume")
    with deployment.producer(transactional_id=deployment.name) as producer:
        producer.init_transactions()
        for seed in (1, 2):
            producer.begin_transaction()
            deployment.send(shop.messages(200), producer)
            producer.commit_transaction()
            producer.begin_transaction()
            deployment.send(Shop(seed).messages(300), producer)
            deployment.until_counted(len(shop.tally))
            producer.abort_transaction()

    # Each of four transactions ends in a marker on each partition.
    deployment.until(lambda: sum(deployment.offsets().values()) == 1_000 + 16, "the log's end")
    check_counts(deployment, shop.tally)

    def committed():
        offsets = deployment.admin.list_group_offsets(deployment.name)[deployment.name]
        return {at: own.offset for at, own in offsets.items()}

    ends = {TopicPartition(deployment.input, at): end for at, end in deployment.offsets().items()}
    deployment.until(lambda: committed() == ends, "the group's offsets, which lag monitors read")


def test_added_partitions_are_picked_up(deployment, shop):
    deployment.create_input(partitions=1)
    consumers = [deployment.start("consume") for _ in range(2)]
    deployment.send(shop.messages(300))
    deployment.until_counted(300)
    deployment.until(lambda: all(own.is_ready() for own in consumers), "both consumers")

    deployment.admin.create_partitions({deployment.input: 3})
    deployment.until(lambda: len(deployment.offsets()) == 3, "the new partitions to be noticed")
    deployment.send(shop.messages(600))
    deployment.until_counted(900)
    check_counts(deployment, shop.tally)
    assert all(deployment.offsets().values())


def test_a_topic_that_is_made_again_adds_to_the_counts(deployment, shop):
    deployment.create_input(partitions=1)
    consumer = deployment.start("consume", settings={"kafka.input_partitions": 1})
    deployment.send(shop.messages(10))
    deployment.until_counted(10)

    # The worst case: the new log is already longer than the stored offset when it is first seen.
    consumer.freeze()
    deployment.admin.delete_topics([deployment.input])
    deployment.create_input(partitions=1)
    deployment.send(shop.messages(12))
    consumer.wake()
    deployment.until_counted(22)
    check_counts(deployment, shop.tally)
    assert any("made again" in warning for warning in deployment.status().warnings)

    # This time the consumer sees it gone, and makes it itself.
    deployment.admin.delete_topics([deployment.input])
    deployment.until(lambda: deployment.offsets() == {0: 0}, "the topic to be made again")
    deployment.send(shop.messages(5))
    deployment.until_counted(27)
    check_counts(deployment, shop.tally)
