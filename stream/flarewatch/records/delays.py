"""The records of the delay feature: airport weather as input, and delay outlooks as output."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from flarewatch.records.base import RecordWithFlight
from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, read_record

WEATHER_TOPIC = "airport.weather"

DelayLevel = Literal["on_time", "minor", "moderate", "severe"]
LEVELS: tuple[DelayLevel, ...] = get_args(DelayLevel)


class Weather(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An airport's weather observation at `t`."""

    airport: Name
    t: UnixSeconds
    temperature_c: Annotated[float, Meta(ge=-90, le=60)] | None = None
    dew_point_c: Annotated[float, Meta(ge=-100, le=60)] | None = None
    wind_dir_deg: Annotated[float, Meta(ge=0, le=360)] | None = None
    wind_speed_kt: Annotated[float, Meta(ge=0, le=250)] | None = None
    wind_gust_kt: Annotated[float, Meta(ge=0, le=250)] | None = None
    precipitation_mm: Annotated[float, Meta(ge=0, le=400)] | None = None
    """In the hour before `t`."""
    pressure_hpa: Annotated[float, Meta(ge=850, le=1100)] | None = None
    """At sea level."""
    visibility_km: Annotated[float, Meta(ge=0, le=500)] | None = None
    schema: InputSchema = 1


class Delay(RecordWithFlight, tag="delay", kw_only=True, frozen=True):
    """The delay outlook for one departure: the chance of each level, as of `t`."""

    tail: str | None = None
    scheduled_t: float
    level: DelayLevel
    p_on_time: float
    p_minor: float
    p_moderate: float
    p_severe: float
    reasons: list[str]
    model_version: str
    outcome: DelayLevel | Literal["cancelled"] | None = None
    delay_min: float | None = None
    """The outcome and the delay come in a last revision, which repeats the first outlook."""


def read_weather(data: bytes) -> Weather:
    """Decode an observation, or raise `BadRecordError`."""
    return read_record(data, Weather, "weather report")
