import pytest

from stream_lism import LocalClient
from tests.analysis import grocer


@pytest.fixture(scope="session")
def products():
    return grocer.trips()


@pytest.fixture(scope="session")
def types(products):
    return grocer.by_type(products)


@pytest.fixture(scope="session")
def client(products):
    return LocalClient(grocer.baskets_of(products), level="type")


@pytest.fixture(scope="session")
def missions(client):
    """The mined itemset of each planted mission."""
    found = {frozenset(own.items): own for own in client.itemsets()}
    return {name: found[frozenset(items)] for name, items in grocer.MISSIONS.items()}
