"""The records that Flarewatch reads and writes."""
