"""Readers that turn recording files into frames."""
