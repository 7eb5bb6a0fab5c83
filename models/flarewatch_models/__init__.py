"""Estimators, their training and pre-trained files: tables in, numbers out."""
