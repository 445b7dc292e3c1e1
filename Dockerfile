FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 10001 lism

USER 10001
WORKDIR /home/lism
ENTRYPOINT ["stream-lism"]
CMD ["--help"]
