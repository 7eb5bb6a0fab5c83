"""The live dashboard: its web server, JSON API and pages."""
