FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[aws,registry]' \
    && useradd --create-home --uid 10001 lism

USER 10001
WORKDIR /home/lism

# Compile the numba kernels now, so that no container waits for them.
ENV NUMBA_CACHE_DIR=/home/lism/.cache/numba
RUN printf '{"items": ["tea", "jam"]}\n{"items": ["tea", "jam", "scone"]}\n' > /tmp/warm.jsonl \
    && stream-lism frequent --file /tmp/warm.jsonl --min-support 2 \
    && stream-lism suggest tea --file /tmp/warm.jsonl

ENTRYPOINT ["stream-lism"]
CMD ["--help"]
