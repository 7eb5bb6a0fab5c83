"""The delay model, which predicts the probabilities of four levels of departure delay."""
