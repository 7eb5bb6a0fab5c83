"""When a departure's delay is predicted, and with which model."""

from pathlib import Path
from typing import TYPE_CHECKING

from flarewatch.errors import FlarewatchError
from flarewatch.features.delay.settings import DelaySettings

if TYPE_CHECKING:
    from flarewatch_models.delay.model import DelayModel

LEAD_S = 3600
STEP_S = 900


def offsets_s(settings: DelaySettings) -> range:
    """The prediction times, from the scheduled departure until a delay is surely severe."""
    return range(-LEAD_S, settings.allowance_s + settings.severe_min * 60 + STEP_S, STEP_S)


def load_model(settings: DelaySettings) -> "DelayModel":
    from flarewatch_models.delay.model import DelayModel

    model = DelayModel.load(Path(settings.model) if settings.model else None)
    if model.manifest.definition != settings.definition:
        raise FlarewatchError(
            f"{settings.model or 'the shipped delay model'} is for the definition "
            f"'{model.manifest.definition}', and the [delay] settings say '{settings.definition}': "
            "change them, or make a model for them with `flarewatch train delay`"
        )
    return model
