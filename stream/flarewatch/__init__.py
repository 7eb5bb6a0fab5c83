"""Streaming flight monitoring: recorder frames in, scored landings and alerts out."""
