"""Topics: Kafka, and an in-process stand-in with the same contract."""
