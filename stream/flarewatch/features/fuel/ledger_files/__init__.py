"""Fuel ledgers as files: filling their gaps, and reporting on them."""
