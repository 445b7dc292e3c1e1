import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.mark.slow
def test_no_request_breaks_the_server_or_its_description(shop):
    description = schemathesis.openapi.from_url(f"{shop.address}openapi.json")
    finite = description.exclude(path="/api/events")
    operations = [found.ok() for found in finite.get_all_operations()]
    assert len(operations) > 10
    for operation in operations:
        fuzz(operation.as_strategy(generation_mode=schemathesis.GenerationMode.POSITIVE))
        if operation.query or operation.body:
            fuzz(operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE))


def fuzz(cases):
    @given(cases)
    @settings(max_examples=8, database=None, suppress_health_check=list(HealthCheck))
    def check(case):
        case.call_and_validate(checks=CHECKS, timeout=120)

    check()
