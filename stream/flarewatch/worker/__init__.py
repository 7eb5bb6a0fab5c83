"""The Faust app and its checkpoints."""
