"""Processing of a backlog aircraft by aircraft, while each one's state is in the CPU's cache.

Only a frame that is next in its track goes ahead of others, so a wrong key reorders nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from flarewatch.aircraft.tracking.events import TrackEvent
from flarewatch.aircraft.tracking.track import Track
from flarewatch.engine.monitor import RecordFailure


class FollowedRuns(NamedTuple):
    """The tails whose tracks moved on, and the frames that failed or were left."""

    tails: list[str]
    failures: list[RecordFailure]
    rest: list[int]
    """The indexes of the frames that were not taken, in order."""


def follow_runs(
    tracks: Mapping[str, Track],
    keys: Iterable[bytes | None],
    frames: Sequence[bytes],
    events: list[TrackEvent],
) -> FollowedRuns:
    runs: dict[bytes | None, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        runs[key].append(index)
    done = FollowedRuns([], [], [])
    for key, indexes in runs.items():
        taken = 0
        if key and (track := tracks.get(key.decode(errors="replace"))):
            before_t = track.latest_t
            try:
                track.follow_all([frames[index] for index in indexes], events)
            except Exception as error:
                done.failures.append((indexes[track.latest_t - before_t - 1], error))
            if taken := track.latest_t - before_t:
                done.tails.append(track.tail)
        done.rest.extend(indexes[taken:])
    done.rest.sort()
    return done
