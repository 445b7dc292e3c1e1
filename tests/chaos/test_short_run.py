import pytest

from tests.chaos.run import MIX, plan, run


def test_counts_and_output_are_exact_through_every_kind_of_fault(tmp_path):
    kinds = plan(len(MIX), seed=0)
    assert set(kinds) == set(MIX)
    figures = run(tmp_path, 30_000, kinds, seed=0)
    assert figures["bad messages"] and figures["repeated deliveries"]


def test_the_run_fails_without_the_revision_check(tmp_path):
    kinds = ["freeze_consumer_before_write"] * 2
    with pytest.raises(AssertionError, match=r"^counted \d+ baskets of \d+"):
        run(tmp_path, 6_000, kinds, seed=0, module="tests.chaos.unchecked")
