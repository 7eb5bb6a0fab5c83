"""The Redis keys that dashboards read. All of them can be rebuilt from the topics."""
