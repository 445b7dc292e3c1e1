"""Real Kafka and Redis servers on loopback, with no Docker. Standard library only."""
