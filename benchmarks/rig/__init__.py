"""The servers, feeds and processes that the benchmarks run on."""
