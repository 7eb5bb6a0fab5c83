"""The climb model, which predicts a climb's mean fuel flow and its class."""
