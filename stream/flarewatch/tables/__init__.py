"""The one reader of users' tables: recordings, fuel ledgers and training data."""
