# LISM_WEB__TOKEN=<a secret> docker compose up --build
#
# Kafka is then on localhost:9092, Redis on localhost:6379 and the page on localhost:8080.
#
# Settings come from config/stream-lism.toml, or from that name in the folder LISM_FOLDER. Keep a
# catalogue in the same folder, and give its path relative to it.
#
# To count on Dask, add `--profile dask` and set LISM_WORKER__SCHEDULER=tcp://dask-scheduler:8786.
name: stream-lism

x-environment: &environment
  LISM_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  LISM_REDIS__URL: redis://redis:6379/0
  LISM_WORKER__SCHEDULER: ${LISM_WORKER__SCHEDULER:-}
  LISM_MONITORING__HOST: 0.0.0.0
  LISM_MONITORING__PORT: "9100"

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-role: &role
  build: .
  environment: *environment
  volumes: ["${LISM_FOLDER:-./config}:/etc/stream-lism:ro"]
  working_dir: /etc/stream-lism
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped
  stop_grace_period: 60s
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    <<: *healthcheck
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/readyz')"]

x-dask: &dask
  build: .
  profiles: [dask]
  entrypoint: [dask]
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped
  mem_limit: ${DASK_MEMORY:-4g}

services:
  kafka:
    image: apache/kafka:4.1.1
    mem_limit: 1536m
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_HEAP_OPTS: -Xmx1g
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]

  redis:
    image: redis:7.4-alpine
    # Twice maxmemory, since rewriting the append-only file can copy every page.
    mem_limit: ${REDIS_MEMORY:-4g}
    command: >-
      redis-server --appendonly yes --rdbcompression no
      --maxmemory ${REDIS_MAXMEMORY:-2gb} --maxmemory-policy noeviction
    restart: unless-stopped
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  consumer:
    <<: *role
    command: [consume, --config, stream-lism.toml]
    mem_limit: ${CONSUMER_MEMORY:-2g}
    deploy:
      replicas: 2

  worker:
    <<: *role
    command: [worker, --config, stream-lism.toml]
    mem_limit: ${WORKER_MEMORY:-8g}

  web:
    <<: *role
    command: [serve, --config, stream-lism.toml]
    mem_limit: ${WEB_MEMORY:-4g}
    ports: ["127.0.0.1:8080:8080"]
    environment:
      <<: *environment
      LISM_WEB__HOST: 0.0.0.0
      LISM_WEB__TOKEN: ${LISM_WEB__TOKEN:?choose a secret for the page and the HTTP API}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]

  dask-scheduler:
    <<: *dask
    command: [scheduler, --no-dashboard]

  dask-worker:
    <<: *dask
    # Dask cannot spill the ledger's lines, so its own limit would only pause the worker.
    command: [worker, "tcp://dask-scheduler:8786", --memory-limit, "0", --no-dashboard]
    depends_on: [dask-scheduler]
    deploy:
      replicas: 2

volumes:
  kafka:
  redis:
