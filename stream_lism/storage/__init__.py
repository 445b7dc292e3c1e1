"""What is kept in Redis and Kafka, and how it is encoded."""
