import gzip
import json

import pandas as pd
import pytest
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder

from stream_lism.baskets.packing import from_rows
from stream_lism.mining.frequent.itemsets import frequent_itemsets
from stream_lism.mining.frequent.rules import association_rules


@pytest.fixture
def groceries(shared):
    with gzip.open(shared / "data" / "groceries.jsonl.gz") as lines:
        rows = [json.loads(line)["items"] for line in lines]
    encoder = TransactionEncoder().fit(rows)
    return from_rows(rows), pd.DataFrame(encoder.transform(rows), columns=encoder.columns_)


def assert_same_frames(ours, theirs, keys):
    def ordered(frame):
        frame = frame.assign(**{key: frame[key].map(sorted).map(tuple) for key in keys})
        return frame.sort_values(keys, ignore_index=True)

    assert len(theirs) > 100
    pd.testing.assert_frame_equal(ordered(ours), ordered(theirs))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "peer"), [("all", "fpgrowth"), ("maximal", "fpmax")])
def test_itemsets(groceries, kind, peer):
    baskets, one_hot = groceries
    theirs = getattr(frequent_patterns, peer)(one_hot, 0.004, use_colnames=True)
    ours = frequent_itemsets(baskets, 0.004, kind=kind)
    assert_same_frames(ours.to_pandas(), theirs, ["itemsets"])


@pytest.mark.slow
def test_rules(groceries):
    baskets, one_hot = groceries
    itemsets = frequent_patterns.fpgrowth(one_hot, 0.003, use_colnames=True)
    # mlxtend divides rounded shares, which drops some rules that are exactly at the threshold.
    theirs = frequent_patterns.association_rules(itemsets, min_threshold=0.2 - 1e-12)
    ours = association_rules(baskets, 0.003, 0.2)
    keys = ["antecedents", "consequents"]
    assert_same_frames(ours.to_pandas().drop(columns="interest"), theirs, keys)
    assert_same_frames(pd.DataFrame(ours.to_polars().to_dicts()), ours.to_pandas(), keys)
