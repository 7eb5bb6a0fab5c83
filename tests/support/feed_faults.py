"""Faults of the clock and of the link, put into a `Recording` some seconds after its contact."""

POSITION = ("lat_deg", "lon_deg")


def _place(recording, at_s):
    return len(recording.between(-1e9, at_s).frames)


def stepped(recording, at_s, step_s):
    frames, place = recording.frames, _place(recording, at_s)
    return recording._replace(frames=frames[:place] + recording.shifted(step_s).frames[place:])


def misdated(recording, at_s, errors_s):
    """Frames in a row, each with an error of its own."""
    frames = list(recording.frames)
    for place, error_s in enumerate(errors_s, _place(recording, at_s)):
        frames[place] = frames[place] | {"t": frames[place]["t"] + error_s}
    return recording._replace(frames=frames)


def _interleaved(recording, others, lag_s):
    sent = [(f["t"], f) for f in recording.frames] + [(f["t"] + lag_s, f) for f in others]
    return recording._replace(frames=[frame for _, frame in sorted(sent, key=lambda x: x[0])])


def split(recording, names, lag_s):
    """Some parameters come from a source of their own, which runs `lag_s` behind."""
    kept = {"tail", "t", *names}
    others = [{k: v for k, v in frame.items() if k in kept} for frame in recording.frames]
    return _interleaved(recording.without(*names), others, lag_s)


def with_second_source(recording, lag_s):
    """A tracker also reports the altitude, but not quite as the recorder does."""
    others = [{"tail": f["tail"], "t": f["t"], "pressure_alt_ft": 1000} for f in recording.frames]
    return _interleaved(recording, others, lag_s)


FAULTS = {
    "two sources": lambda recording: split(recording, POSITION, -2.5),
    "a second repeated": lambda recording: stepped(recording, -1, -1),
    "18 s back": lambda recording: stepped(recording, -2, -18),
    "18 s forward": lambda recording: stepped(recording, -2, 18),
    "stopped": lambda recording: misdated(recording, -5, range(-1, -12, -1)),
    "two dated ahead": lambda recording: misdated(recording, -4, (20, 31)),
}
