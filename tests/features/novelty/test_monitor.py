from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from flarewatch.errors import BadRecordError
from flarewatch.features.novelty.monitor import NoveltyMonitor
from flarewatch.features.novelty.recent_landings import NAMES, LandingPage, RecentLandings, row_of
from flarewatch.settings import load_settings
from tests.features.learning import final_records, landing, outputs_of

ODD = landing(5000, n1_at_50_pct=80.0, peak_g=1.3, flare_distance_m=560.0)


@cache
def usual():
    """Ground speed follows airspeed closely."""
    speeds_kt = [Random(number + 9000).gauss(135, 6) for number in range(400)]
    return [
        landing(n, touchdown_cas_kt=kt, touchdown_groundspeed_kt=kt + n % 3, flap_at_50_deg=30.0)
        for n, kt in enumerate(speeds_kt)
    ]


def novelties(*records):
    return final_records(outputs_of(NoveltyMonitor, [*usual(), *records]), "novelty")


def test_a_wild_measurement_is_named_with_its_usual_value():
    (novelty,) = novelties(ODD)
    assert (novelty.result_id, novelty.tail) == (ODD.id, ODD.tail)
    assert novelty.reasons[0].startswith("N1 at 50 ft 80 %; usual 5")


def test_ordinary_values_that_do_not_go_together_are_found():
    (novelty,) = novelties(landing(5001, touchdown_cas_kt=149.0, touchdown_groundspeed_kt=122.0))
    assert all("for the rest of this landing" in reason for reason in novelty.reasons)
    assert not novelties(landing(5001, touchdown_cas_kt=149.0, touchdown_groundspeed_kt=150.0))
    assert not novelties(landing(5001, touchdown_cas_kt=149.0))


def test_a_setting_that_has_never_varied_may_waver_but_not_change():
    assert not novelties(landing(5001, flap_at_50_deg=30.5))
    assert novelties(landing(5001, flap_at_50_deg=15.0))


def test_a_landing_with_an_alert_or_a_flag_is_left_to_those():
    assert not novelties(replace(ODD, alerts={"fast_at_50": 1}))
    assert not novelties(replace(ODD, anomalous=True))


def test_a_later_revision_that_explains_it_withdraws_it():
    for change in ({"alerts": {"tailwind": 1}}, {"measurements": {}}, {"withdrawn": True}):
        outputs = outputs_of(
            NoveltyMonitor, [*usual(), ODD, replace(ODD, revision=2, **change), ODD]
        )
        assert [record.withdrawn for record in outputs] == [False, False, True, True]


def test_each_type_has_a_warm_up_of_its_own():
    assert not outputs_of(NoveltyMonitor, [*usual()[:290], ODD])
    assert not novelties(replace(ODD, type="A320"))


def test_a_type_past_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("flarewatch.features.novelty.monitor.MAX_TYPES", 1)
    with pytest.raises(BadRecordError, match="too many aircraft types"):
        outputs_of(NoveltyMonitor, [ODD, landing(1, fields={"type": "A388"})])


def test_past_the_budget_there_are_records_but_no_alerts():
    records = [*usual(), *(replace(ODD, id=f"landing-{number}") for number in range(8))]
    outputs = outputs_of(NoveltyMonitor, records)
    assert (len(final_records(outputs, "novelty")), len(final_records(outputs, "alert"))) == (8, 1)
    silent = load_settings(learning_novelty_alerts_per_1000=0)
    assert not final_records(outputs_of(NoveltyMonitor, records, silent), "alert")


def test_the_window_is_bounded():
    recent, row = RecentLandings(), row_of(ODD.measurements)
    for _ in range(3000):
        recent.add(row, 1.0)
    assert sum(len(page.table()) for page in recent.pages.values()) < 1200


def test_a_page_outlives_a_change_to_the_catalogue():
    table = LandingPage(["retired_kt", "peak_g"], np.array([9, 1.5], "<f4").tobytes()).table()
    assert table[0, NAMES.index("peak_g")] == np.nansum(table) == 1.5
