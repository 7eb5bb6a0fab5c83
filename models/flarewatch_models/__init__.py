"""The machine-learning estimators, their training code and the shipped models."""
