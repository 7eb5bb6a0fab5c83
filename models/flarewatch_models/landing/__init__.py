"""The landing model, which scores the seconds around touchdown and explains the score."""
