"""Takes a backlog of frames aircraft by aircraft, while each one's state is in the CPU's cache.

Only a frame that is next in its track goes ahead of others, so a wrong key reorders nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from flarewatch.aircraft.tracking.events import News
from flarewatch.aircraft.tracking.track import Track
from flarewatch.engine.monitor import RecordFailure


class Followed(NamedTuple):
    tails: list[str]
    failures: list[RecordFailure]
    rest: list[int]
    """The places of the frames that were not taken, in order."""


def follow_runs(
    tracks: Mapping[str, Track],
    keys: Iterable[bytes | None],
    frames: Sequence[bytes],
    news: list[News],
) -> Followed:
    runs: dict[bytes | None, list[int]] = defaultdict(list)
    for place, key in enumerate(keys):
        runs[key].append(place)
    done = Followed([], [], [])
    for key, places in runs.items():
        taken = 0
        if key and (track := tracks.get(key.decode(errors="replace"))):
            before_t = track.latest_t
            try:
                track.follow_all([frames[place] for place in places], news)
            except Exception as error:
                done.failures.append((places[track.latest_t - before_t - 1], error))
            if taken := track.latest_t - before_t:
                done.tails.append(track.tail)
        done.rest.extend(places[taken:])
    done.rest.sort()
    return done
