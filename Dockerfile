FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[aws,dask,registry]' \
    && useradd --create-home --uid 10001 lism

USER 10001
WORKDIR /home/lism

# Compile the numba kernels now, so that no container waits for them. A small file would not use them.
ENV NUMBA_CACHE_DIR=/home/lism/.cache/numba
RUN for n in $(seq 50000); do \
        echo "{\"shopper\": \"c$((n % 499))\", \"items\": [\"a$((n % 50))\", \"b$((n % 50))\", \"c$((n % 7))\"]}"; \
    done > /tmp/warm.jsonl \
    && stream-lism frequent --file /tmp/warm.jsonl --min-support 500 --top 1 \
    && stream-lism suggest a1 --file /tmp/warm.jsonl

ENTRYPOINT ["stream-lism"]
CMD ["--help"]
