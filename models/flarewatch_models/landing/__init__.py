"""The landing model: the seconds around touchdown in; a score, a kind and reasons out."""
