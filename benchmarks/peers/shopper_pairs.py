"""Each pair's distinct shoppers in DuckDB: `python -m benchmarks.peers.shopper_pairs FILE`.

Prints the seconds that counting took once the lines were loaded, the number of pairs with three
shoppers or more, and the sum of their counts.
"""

import sys
import tempfile
import time

import duckdb

# Slices of the first item keep each hash table in memory, which is a little quicker than one query.
_SLICES = 16
_PAIRS = """
    INSERT INTO pairs
    SELECT pair, count(*) FROM (
        SELECT DISTINCT a.item::BIGINT << 32 | b.item AS pair, a.shopper
        FROM lines b JOIN (FROM lines WHERE item % $slices = $slice) a
            ON a.basket = b.basket AND a.item < b.item
    ) GROUP BY pair HAVING count(*) >= 3
"""


def main(path: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = duckdb.connect(
            config={"temp_directory": folder, "preserve_insertion_order": False}
        )
        database.execute(
            "CREATE TABLE lines AS SELECT order_id AS basket, product_id AS item, "
            "customer_id AS shopper FROM read_parquet(?)",
            [path],
        )
        database.execute("CREATE TABLE pairs (pair BIGINT, shoppers INTEGER)")
        start = time.perf_counter()
        for number in range(_SLICES):
            database.execute(_PAIRS, {"slices": _SLICES, "slice": number})
        seconds = time.perf_counter() - start
        [(pairs, total)] = database.execute("SELECT count(*), sum(shoppers) FROM pairs").fetchall()
    print(seconds, pairs, total)


if __name__ == "__main__":
    main(sys.argv[1])
