"""Users' tables, logs and recordings as data to train on, and the report on what was trained."""
