# Prometheus alerts for stream-lism. Scrape every consumer, worker and `serve` of one deployment
# under one `job`. Each reports the whole service's health, so the rules take the worst or the most.
groups:
  - name: stream-lism
    rules:
      - alert: LismDown
        expr: min by (job, part) (lism_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.part }} is away or held up. `stream-lism status` says why."

      - alert: LismUnseen
        expr: count by (job) (last_over_time(lism_up[1d])) unless count by (job) (lism_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No process of this deployment answers a scrape.

      - alert: LismPartitionUncounted
        expr: max by (job) (lism_uncounted_partitions) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No consumer is counting {{ $value }} of the partitions.

      - alert: LismMessagesLost
        expr: sum by (job) (increase(lism_lost_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: Messages expired before they were read. Keep the input topic for longer.

      - alert: LismLagGrowing
        expr: max by (job) (lism_feed_lag) > 1000 and max by (job) (deriv(lism_feed_lag[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The consumers are {{ $value }} messages behind, and falling further.

      - alert: LismRedisFilling
        expr: max by (job) (lism_redis_bytes / lism_redis_max_bytes) > 0.7
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis has used {{ $value | humanizePercentage }} of its maxmemory.

      - alert: LismManyRejected
        expr: >-
          sum by (job) (rate(lism_rejected_total[15m]))
          > 0.01 * sum by (job) (rate(lism_baskets_total[15m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of messages are rejected. See `stream-lism dead-letters list`.

      - alert: LismRecomputeFailed
        expr: sum by (job) (increase(lism_failed_recomputes_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A recompute failed, and the last snapshot still serves.

      # Raise the ten minutes if one recompute takes nearly as long.
      - alert: LismSnapshotStale
        expr: >-
          min by (job) (lism_snapshot_age_seconds) > 600
          and sum by (job) (rate(lism_baskets_total[5m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Baskets are arriving, but the snapshot is {{ $value | humanizeDuration }} old.

      - alert: LismRecomputeSlow
        expr: sum by (job) (rate(lism_stage_seconds_sum{stage=~"read|mine|store"}[30m])) > 0.8
        for: 30m
        labels: { severity: info }
        annotations:
          summary: The worker is nearly always busy, so snapshots come later than its interval.

      - alert: LismWritesRefused
        expr: sum by (job) (increase(lism_refused_writes_total[5m])) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: Consumers keep undoing each other's work. Check that they share kafka.group_id.

      # Mute this one outside your opening hours.
      - alert: LismNoBaskets
        expr: sum by (job) (rate(lism_baskets_total[30m])) == 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: No basket has been counted for an hour.

      - alert: LismWarning
        expr: max by (job) (lism_warnings) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "`stream-lism status` has a warning."
