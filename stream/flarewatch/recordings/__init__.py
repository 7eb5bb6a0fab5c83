"""Reads recording files as frames, exactly as they would travel on Kafka."""

from flarewatch.recordings.folders import find
from flarewatch.recordings.options import ReadOptions
from flarewatch.recordings.reading import read

__all__ = ["ReadOptions", "find", "read"]
