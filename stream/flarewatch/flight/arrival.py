"""All that a clip shows about its landing, before anything is judged."""

from typing import NamedTuple

from flarewatch.flight.contacts import Contacts, find_contacts
from flarewatch.flight.measurements import Measurements, measure_landing
from flarewatch.flight.signals import Signals
from flarewatch.flight.touchdown import Touchdown, find_touchdown
from flarewatch.flight.track import Clip
from flarewatch.flight.window import AFTER_S, BEFORE_S, STEPS, Window, cut_window

_EXPECTED = ("radio_alt_ft", "normal_g", "cas_kt", "vertical_speed_fpm", "pitch_deg", "roll_deg")


class Arrival(NamedTuple):
    clip: Clip
    touchdown: Touchdown
    contacts: Contacts
    span: tuple[float, float]
    """The time within which the wheels touched; wide if that fell in a gap."""
    measurements: Measurements
    window: Window
    degraded: list[str]
    frame_count: int
    """How many seconds of the window were recorded."""

    @property
    def can_be_scored(self) -> bool:
        return bool(self.touchdown.cues) and self.frame_count >= STEPS // 4


def study(clip: Clip) -> Arrival | None:
    """Find and measure the landing in a clip, if it has one."""
    signals = Signals(clip.frames)
    touchdown = find_touchdown(signals, clip.opened_t, clip.ended_on_ground)
    if touchdown is None:
        return None
    t, seconds = touchdown.t, signals.seconds
    contacts = find_contacts(signals, t)
    window = cut_window(signals, t)
    frame_count = int(((seconds >= int(t) - BEFORE_S) & (seconds <= int(t) + AFTER_S)).sum())

    degraded = [f"{name} is missing" for name in _EXPECTED if name not in window]
    if frame_count < STEPS:
        degraded.append(f"{STEPS - frame_count} of the window's {STEPS} frames are missing")
    earliest_t = t
    if not touchdown.cues:
        earliest_t = float(seconds[seconds < t].max(initial=t - 3600))
        degraded.append("contact was not recorded: the time is the first frame on the ground")
    span = (earliest_t, contacts.times[-1])
    measurements = measure_landing(signals, contacts)
    if not touchdown.cues:
        measurements = dict.fromkeys(measurements)
    return Arrival(clip, touchdown, contacts, span, measurements, window, degraded, frame_count)
