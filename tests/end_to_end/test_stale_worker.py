"""A worker that is stopped with a snapshot in hand, and wakes after another has taken over."""

from contextlib import closing

import pytest

from stream_lism.storage.redis.snapshot.tables import read_info
from tests.chaos.proxy import SWAP, Proxy, Trap
from tests.end_to_end.oracle import check_output, follow_output


@pytest.mark.parametrize("swapped", [False, True], ids=["before Redis", "before the topic"])
def test_it_publishes_nothing_stale(swapped, deploy, own_redis, stack, shop):
    deployment, trap = deploy(own_redis.url), Trap()
    proxy = stack.enter_context(closing(Proxy(own_redis.port, trap)))
    deployment.create_input()
    deployment.send(shop.messages(2_000))
    deployment.start("consume")
    stale = deployment.start("worker", settings={"redis.url": proxy.url})
    check_output(deployment, 2_000)

    trap.set(SWAP)
    deployment.send(shop.messages(2_000))
    held = deployment.until(lambda: trap.held, "the next snapshot")
    stale.freeze()
    if swapped:
        held.land()
    deployment.send(shop.messages(2_000))
    deployment.until_counted(6_000)
    # Its long lease keeps a busy machine from handing the lease back.
    deployment.start("worker", settings={"worker.lease_seconds": 600})
    published, info = check_output(deployment, 6_000), read_info(deployment.store)

    held.release()
    stale.wake()
    deployment.until(lambda: "standing by" in stale.log, "it to find that it is not active")
    assert follow_output(deployment) == published
    assert read_info(deployment.store) == info
    assert stale.metric("lism_worker_active") == 0
