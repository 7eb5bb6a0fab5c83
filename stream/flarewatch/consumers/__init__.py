"""The consumers that pass alerts to other systems: a Python client, a webhook, and the schemas."""
