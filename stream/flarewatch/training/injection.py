"""Scores the landing model on real recordings, as flown and with a fault injected.

python -m flarewatch.training.injection RECORDING...
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from flarewatch import recordings
from flarewatch.records.inputs import Feed
from flarewatch.training.observing import observe
from flarewatch_models.landing.model import LandingModel

Change = Callable[[float], float]
"""What is added to a parameter, by the time in seconds after first contact."""
Injection = dict[str, Change]

DIVE_FROM_S, DIVE_TO_S, DIVE_FPM = -20.0, -10.0, 900.0


def _pulse(size: float, from_s: float, to_s: float) -> Change:
    def change(t_s: float) -> float:
        phase = (t_s - from_s) / (to_s - from_s)
        return size * math.sin(math.pi * phase) if 0 < phase < 1 else 0.0

    return change


def _height_before_dive_ft(t_s: float) -> float:
    """The integral of the dive's extra descent rate."""
    duration_s = DIVE_TO_S - DIVE_FROM_S
    phase = min(max((t_s - DIVE_FROM_S) / duration_s, 0), 1)
    return DIVE_FPM / 60 * duration_s / math.pi * (1 + math.cos(math.pi * phase))


INJECTIONS: dict[str, Injection] = {
    "as flown": {},
    "hard contact": {"normal_g": _pulse(1.0, 0, 0.4)},
    "steep descent": {
        "vertical_speed_fpm": _pulse(-DIVE_FPM, DIVE_FROM_S, DIVE_TO_S),
        "radio_alt_ft": _height_before_dive_ft,
        "pressure_alt_ft": _height_before_dive_ft,
    },
    "large bank": {"roll_deg": _pulse(9, -3, 1)},
}


def inject(frame: bytes, contact_t: float, injection: Injection) -> bytes:
    """Add each change to the samples that the frame has."""
    fields = msgspec.json.decode(frame)
    for name, change in injection.items():
        recorded = fields.get(name)
        samples = recorded if isinstance(recorded, list) else [recorded]
        fields[name] = [
            None if value is None else value + change(fields["t"] + i / len(samples) - contact_t)
            for i, value in enumerate(samples)
        ]
    return msgspec.json.encode(fields)


def score_injected(frames: Sequence[bytes], model: LandingModel) -> dict[str, float]:
    """The score of the last landing under each injection; NaN where none is found."""
    scores = dict.fromkeys(INJECTIONS, math.nan)
    for flown in observe(frames)[-1:]:
        for name, injection in INJECTIONS.items():
            for seen in observe(inject(frame, flown.landing.t, injection) for frame in frames)[-1:]:
                scores[name] = model.assess([seen.history])[0].score if seen.history else math.nan
    return scores


def read_frames(path: Path) -> list[bytes]:
    return [line.data for line in recordings.read(path) if line.feed == Feed.FRAMES]


def main(
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    model: Annotated[Path | None, typer.Option(help="Default: the shipped model.")] = None,
) -> None:
    """Print each recording's scores. A star marks those that are flagged."""
    scorer = LandingModel.load(model)
    print(f"{scorer.version}, threshold {scorer.threshold:.3f}")
    print(f"{'':26}" + "".join(f"{name:>15}" for name in INJECTIONS))
    for path in files:
        scores = score_injected(read_frames(path), scorer).values()
        cells = (f"{score:14.3f}{'*' if score >= scorer.threshold else ' '}" for score in scores)
        print(f"{path.name:26}" + "".join(cells))


if __name__ == "__main__":
    typer.run(main)
