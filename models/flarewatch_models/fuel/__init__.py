"""Estimators of the fuel burnt by flights that have no fuel figure in the ledger."""
