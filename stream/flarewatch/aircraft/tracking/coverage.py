"""Which seconds of an aircraft's life have been dealt with, to tell duplicates from late frames."""

import msgspec

from flarewatch.aircraft.tracking.fingerprints import History

_MAX_RUNS = 128
_MAX_HOLES = 64


class Span(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Seconds of one feed, from `start_t` up to but not including `end_t`."""

    upload: str | None
    start_t: int
    end_t: int

    def holds(self, upload: str | None, t: int) -> bool:
        return self.start_t <= t < self.end_t and upload == self.upload


class Coverage(msgspec.Struct, gc=False):
    """The latest finished runs of frames, and the short holes in runs that were given up."""

    runs: list[Span] = []
    holes: list[Span] = []
    history: History = msgspec.field(default_factory=History)
    """That of the live tracks that have been closed."""

    def add_run(self, run: Span) -> None:
        self.runs.append(run)
        del self.runs[:-_MAX_RUNS]

    def forget_from(self, t: int) -> None:
        """The live feed's clock has gone back to `t`, so later seconds are still to come."""
        self.history = History()
        self.runs, self.holes = (
            [span for span in spans if span.upload is not None or span.end_t <= t]
            for spans in (self.runs, self.holes)
        )

    def add_hole(self, hole: Span) -> None:
        self.holes.append(hole)
        del self.holes[:-_MAX_HOLES]
