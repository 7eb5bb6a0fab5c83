"""The size of what the fleet monitors save."""

from benchmarks.fleet_state import saved_bytes
from flarewatch.engine import acknowledgements
from flarewatch.features.challenger import monitor as challenger
from flarewatch.features.fuel.ledger import tail_ledger
from flarewatch.features.landing import counting
from flarewatch.features.novelty import recent_landings
from flarewatch.features.runways import monitor as runways
from flarewatch.settings import load_settings


def test_one_tails_state_stops_growing(monkeypatch):
    """Every window is shortened, so that a few hundred flights fill it."""
    for module, name in [
        (acknowledgements, "OPEN"),
        (acknowledgements, "ANSWERED"),
        (challenger, "_RETENTION"),
        (counting, "_RETENTION"),
        (runways, "_SLOTS"),
    ]:
        monkeypatch.setattr(module, name, getattr(module, name)._replace(per_tail=32))
    monkeypatch.setattr(tail_ledger, "MAX_RECORDS", 40)
    monkeypatch.setattr(recent_landings, "_WINDOW_PAGES", 13)
    settings = load_settings(learning_report_window=100)
    full, later = saved_bytes((256, 512), settings)
    assert len(full) == 7
    assert {name: size for name, size in later.items() if size > 1.1 * full[name]} == {}
