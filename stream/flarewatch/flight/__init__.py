"""What one aircraft did, worked out from its frames."""
