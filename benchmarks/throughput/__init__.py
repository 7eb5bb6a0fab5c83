"""The worker against other stream frameworks. The method is in benchmarks/README.md."""
