"""Topic names and Kafka clients."""
