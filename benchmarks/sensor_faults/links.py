"""Faults of the recorder's clock and of the link. Each changes whole frames, or their order."""

from collections.abc import Callable

from numpy.random import Generator

from benchmarks.sensor_faults.sensors import Frame

LinkFault = Callable[[list[Frame], int, int, Generator], list[Frame]]
"""Takes the frames, and the places of the first faulty one and of the first sound one after it."""

_LABELS = ("tail", "t", "type", "flight")


def _stale(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    """The last frame is sent again, with a fresh time."""
    held = [frames[first - 1] | {"t": frame["t"]} for frame in frames[first:end]]
    return frames[:first] + held + frames[end:]


def _replayed(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    """A buffer of the last few frames is sent round again, with fresh times."""
    buffer = frames[max(first - rng.integers(2, 9), 0) : first]
    replayed = [buffer[i % len(buffer)] | {"t": f["t"]} for i, f in enumerate(frames[first:end])]
    return frames[:first] + replayed + frames[end:]


def _lost(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    return frames[:first] + frames[end:]


def _duplicated(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    return frames[:end] + frames[first:]


def _shuffled(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    order = first + rng.permutation(len(frames[first:end]))
    return frames[:first] + [frames[place] for place in order] + frames[end:]


def _delayed(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    """Some frames arrive up to 40 s after those that follow them."""
    until = end + rng.integers(1, 41)
    return frames[:first] + frames[end:until] + frames[first:end] + frames[until:]


def _clock_step(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    step_s = int(rng.choice((1, 1, 2, 5, 18, 60, 3_600)) * rng.choice((-1, 1)))
    return frames[:first] + [frame | {"t": frame["t"] + step_s} for frame in frames[first:]]


def _clock_stopped(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    stopped = [frame | {"t": frames[first - 1]["t"]} for frame in frames[first:end]]
    return frames[:first] + stopped + frames[end:]


def _misdated(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    """Up to three frames carry a wrong time, each its own."""
    frames = list(frames)
    for place in rng.integers(first, min(end, len(frames)), rng.integers(1, 4)):
        error_s = int(rng.choice((rng.integers(-60, 61), 86_400), p=(0.8, 0.2)))
        frames[place] = frames[place] | {"t": frames[place]["t"] + error_s}
    return frames


def _interleaved(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    """Two sources share the parameters between them, and one runs up to 3 s behind the other."""
    names = sorted({name for frame in frames for name in frame}.difference(_LABELS))
    second = {name for name in names if rng.random() < 0.3}
    lag_s = rng.choice((-2.5, -0.5, 0.5, 2.5))
    sent = []
    for place, frame in enumerate(frames):
        sent.append((place, {k: v for k, v in frame.items() if k not in second}))
        sent.append(
            (place + lag_s, {k: v for k, v in frame.items() if k in second or k in _LABELS})
        )
    return [frame for _, frame in sorted(sent, key=lambda each: each[0])]


def _padded(frames: list[Frame], first: int, end: int, rng: Generator) -> list[Frame]:
    """An export that keeps one sample a second of everything, and repeats it to fill the frame."""
    return [
        {name: cell[:1] * len(cell) if isinstance(cell, list) else cell for name, cell in f.items()}
        for f in frames
    ]


LINK_FAULTS: dict[str, LinkFault] = {
    "stale frames": _stale,
    "replayed frames": _replayed,
    "lost frames": _lost,
    "duplicated frames": _duplicated,
    "shuffled frames": _shuffled,
    "delayed frames": _delayed,
    "clock step": _clock_step,
    "stopped clock": _clock_stopped,
    "misdated frames": _misdated,
    "interleaved sources": _interleaved,
    "padded export": _padded,
}
