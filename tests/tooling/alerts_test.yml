# For `promtool test rules`: which alerts fire for a healthy deployment and for a broken one.
rule_files: [../../config/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'lism_up{job="well",part="worker"}', values: 1x60 }
      - { series: 'lism_baskets_total{job="well"}', values: 0+1000x60 }
      - { series: 'lism_rejected_total{job="well"}', values: 0+1x60 }
      - { series: 'lism_feed_lag{job="well"}', values: 90000-1000x60 }
      - { series: 'lism_snapshot_age_seconds{job="well"}', values: 5x60 }
      - { series: 'lism_redis_bytes{job="well"}', values: 60x60 }
      - { series: 'lism_redis_max_bytes{job="well"}', values: 100x60 }
      - { series: 'lism_up{job="quiet",part="worker"}', values: 1x60 }
      - { series: 'lism_baskets_total{job="quiet"}', values: 7x60 }
      - { series: 'lism_snapshot_age_seconds{job="quiet"}', values: 0+60x60 }
      - { series: 'lism_up{job="gone",part="worker"}', values: 1x5 }
      - { series: 'lism_up{job="ill",part="worker"}', values: 0x60 }
      - { series: 'lism_baskets_total{job="ill"}', values: 0+1000x60 }
      - { series: 'lism_rejected_total{job="ill"}', values: 0+20x60 }
      - { series: 'lism_lost_total{job="ill"}', values: 0x9 5x50 }
      - { series: 'lism_refused_writes_total{job="ill"}', values: 0+1x60 }
      - { series: 'lism_failed_recomputes_total{job="ill"}', values: 0+1x60 }
      - { series: 'lism_stage_seconds_sum{job="ill",stage="mine"}', values: 0+59x60 }
      - { series: 'lism_feed_lag{job="ill"}', values: 0+1000x60 }
      - { series: 'lism_uncounted_partitions{job="ill"}', values: 1x60 }
      - { series: 'lism_warnings{job="ill"}', values: 1x60 }
      - { series: 'lism_snapshot_age_seconds{job="ill"}', values: 0+60x60 }
      - { series: 'lism_redis_bytes{job="ill"}', values: 80x60 }
      - { series: 'lism_redis_max_bytes{job="ill"}', values: 100x60 }
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - { labels: '{job="quiet",alertname="LismNoBaskets"}', value: 1 }
          - { labels: '{job="gone",alertname="LismUnseen"}', value: 1 }
          - { labels: '{job="ill",alertname="LismDown"}', value: 1 }
          - { labels: '{job="ill",alertname="LismPartitionUncounted"}', value: 1 }
          - { labels: '{job="ill",alertname="LismMessagesLost"}', value: 1 }
          - { labels: '{job="ill",alertname="LismLagGrowing"}', value: 1 }
          - { labels: '{job="ill",alertname="LismRedisFilling"}', value: 1 }
          - { labels: '{job="ill",alertname="LismManyRejected"}', value: 1 }
          - { labels: '{job="ill",alertname="LismRecomputeFailed"}', value: 1 }
          - { labels: '{job="ill",alertname="LismSnapshotStale"}', value: 1 }
          - { labels: '{job="ill",alertname="LismRecomputeSlow"}', value: 1 }
          - { labels: '{job="ill",alertname="LismWritesRefused"}', value: 1 }
          - { labels: '{job="ill",alertname="LismWarning"}', value: 1 }
