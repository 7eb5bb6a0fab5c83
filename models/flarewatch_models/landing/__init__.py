"""The landing model: a window around touchdown in, a score from 0 to 1 out."""
