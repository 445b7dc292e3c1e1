"""Three consumers and two workers on private servers, with two feeds and a supervisor."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from scripts.servers.kafka import Kafka
from scripts.servers.redis import Redis
from stream_lism.storage.redis.ledger.manifests import in_transit, read_manifests
from tests.chaos.proxy import Proxy, Trap
from tests.end_to_end.deployment import PATIENCE_SECONDS, Deployment

ROLES = ["consume"] * 3 + ["worker"] * 2
_TRICKLE = 20


class Arena(Deployment):
    """`members` maps each proxy to its role and to the process that now uses it."""

    def __init__(self, folder, shop, module):
        with ExitStack() as servers:
            # One append-only file, so that cutting its end off loses the latest writes.
            redis = Redis(folder / "redis", config=["auto-aof-rewrite-percentage 0"])
            self.redis = servers.enter_context(redis)
            self.kafka = servers.enter_context(Kafka(folder / "kafka"))
            super().__init__(folder, self.kafka.address, self.redis.url)
            self.push(servers.pop_all())
        self.shop, self.sent, self.trap = shop, 0, Trap()
        self.web = f"{self.name}.web"
        self.settings |= {"sources.tills.topic": self.input, "sources.web.topic": self.web}
        self.members = {}
        self.jobs = []
        self._module = module
        self._background = ThreadPoolExecutor(16)
        self._feeding = self.enter_context(ExitStack())
        self._producer = None

    def open(self):
        self.create_input()
        self.admin.create_topics({self.web: {"num_partitions": 3}})
        self.admin.wait_for_topics([self.web], timeout_ms=PATIENCE_SECONDS * 1000)
        for role in ROLES:
            self.revive(self.enter_context(closing(Proxy(self.redis.port, self.trap))), role)
        self.until_ready()

    def until_ready(self):
        self.until(lambda: all(own.is_ready() for own in self.services), "all to be ready")

    def processes_of(self, role):
        return [process for own, process in self.members.values() if own == role]

    def revive(self, proxy, role):
        process = self.start(role, settings={"redis.url": proxy.url}, module=self._module)
        self.members[proxy] = role, process

    def crash(self, proxy):
        role, process = self.members[proxy]
        self.services.remove(process)
        process.kill()
        return role

    def watch(self):
        """Start again a process that found a server down when it began. No other may exit."""
        for proxy, (_, process) in list(self.members.items()):
            if process in self.services and process.exit_code == 1:
                last_words = process.log.partition("\nError: ")[2]
                if "is not available" in last_words:
                    self.revive(proxy, self.crash(proxy))
        super().watch()
        for job in self.jobs:
            if job.done():
                job.result()

    def meanwhile(self, job):
        """Run it beside the next faults. `until` raises its failure."""
        self.jobs.append(future := self._background.submit(job))
        return future

    def feed(self, baskets=_TRICKLE, *, closing=False):
        """A fifth are web orders, whose edits and cancellations follow in later calls."""
        options = {"linger_ms": 10, "batch_size": 256 * 1024}
        self._producer = self._producer or self._feeding.enter_context(self.producer(**options))
        online = max(0, baskets) // 5
        orders = self.shop.web_messages(online, closing=closing)
        receipts = [self._producer.send(self.web, value, key) for key, value in orders]
        messages = self.shop.messages(baskets - online, flaws=True)
        self.send(messages, self._producer)
        for receipt in receipts:
            receipt.get(timeout=0)
        self.sent += len(messages) + len(orders)

    def stop_feeding(self):
        """The feed's own retries are not on trial, so it keeps out of a broker's restart."""
        self._feeding.close()
        self._producer = None

    def backlog(self):
        """How many messages Kafka has and Redis has not."""
        progress = {own.partition: own.progress for own in read_manifests(self.store)}
        forwarded = in_transit({at: own.sent for at, own in progress.items()}, progress)
        return self.sent - sum(own.offset for own in progress.values()) + forwarded

    def _clean_up(self):
        """The topics and keys end with the servers."""
        for process in self.processes:
            process.kill()
        self._background.shutdown(wait=False, cancel_futures=True)
