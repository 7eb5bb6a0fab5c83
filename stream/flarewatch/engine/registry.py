"""The list of features, and the tables that are derived from it."""

from collections.abc import Callable
from functools import reduce
from importlib import import_module
from operator import or_

import msgspec

from flarewatch.engine.feature import Feature
from flarewatch.records.base import Record
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import CORE_ALERT_CODES, CORE_RECORDS

_FOLDERS = (
    "landing",
    "drift",
    "spares",
    "delay",
    "fuel",
    "climb",
    "novelty",
    "challenger",
    "runways",
)
"""Each is in `features`, and declares a `FEATURE`. Fleet monitors get each record in this order."""

FEATURES: tuple[Feature, ...] = tuple(
    import_module(f"flarewatch.features.{folder}").FEATURE for folder in _FOLDERS
)
INPUT_TOPICS = dict(sorted((topic.name, topic) for each in FEATURES for topic in each.inputs))
ALL_FEEDS: tuple[str, ...] = (*Feed, *INPUT_TOPICS)
SETTINGS_TABLES = {name: table for each in FEATURES for name, table in each.settings.items()}
FEATURE_VIEWS = tuple(view for each in FEATURES for view in each.views)

FLEET_RECORDS = tuple(shape for each in FEATURES for shape in each.fleet_records)
RECORD_TYPES: tuple[type[Record], ...] = (
    *(shape for each in FEATURES for shape in each.aircraft_records),
    *FLEET_RECORDS,
    *CORE_RECORDS,
)
FLEET_CODES = frozenset(code for each in FEATURES for code in each.fleet_alert_codes)
"""Alerts that depend on other aircraft, and so on the order in which their records came."""
MONITOR_CODES = CORE_ALERT_CODES.union(FLEET_CODES, *(f.aircraft_alert_codes for f in FEATURES))
"""Every code that is not a rule's."""

read_output: Callable[[bytes], Record] = msgspec.json.Decoder(reduce(or_, RECORD_TYPES)).decode
