"""The spares model, which predicts the risk that a stock position runs short."""
