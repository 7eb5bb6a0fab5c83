"""The worker, which runs the monitors on Kafka: its stages, transactions and checkpoints."""
