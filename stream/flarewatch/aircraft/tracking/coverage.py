"""The seconds of an aircraft's feeds that were processed, to tell duplicates from late frames."""

import msgspec

from flarewatch.aircraft.tracking.fingerprints import FeedFingerprint

_MAX_RUNS = 128
_MAX_HOLES = 64


class FeedSpan(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Seconds of one feed, from `start_t` up to but not including `end_t`."""

    upload: str | None
    start_t: int
    end_t: int

    def holds(self, upload: str | None, t: int) -> bool:
        return self.start_t <= t < self.end_t and upload == self.upload


class FeedCoverage(msgspec.Struct, gc=False, rename={"fingerprint": "history"}):
    """The latest finished runs of frames, and the short holes in runs that were given up."""

    runs: list[FeedSpan] = []
    holes: list[FeedSpan] = []
    fingerprint: FeedFingerprint = msgspec.field(default_factory=FeedFingerprint)
    """The fingerprint of the live tracks that have been closed."""

    def add_run(self, run: FeedSpan) -> None:
        self.runs.append(run)
        del self.runs[:-_MAX_RUNS]

    def forget_from(self, t: int) -> None:
        """Forget the live feed's seconds from `t` on, as its clock has gone back to then."""
        self.fingerprint = FeedFingerprint()
        self.runs, self.holes = (
            [span for span in spans if span.upload is not None or span.end_t <= t]
            for spans in (self.runs, self.holes)
        )

    def add_hole(self, hole: FeedSpan) -> None:
        self.holes.append(hole)
        del self.holes[:-_MAX_HOLES]
