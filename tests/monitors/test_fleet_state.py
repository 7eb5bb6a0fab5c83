"""The size of what the fleet monitors save."""

from benchmarks.fleet_state import saved_bytes
from flarewatch.monitors.fleet import acknowledgements, challenger, landings, recent, runways
from flarewatch.monitors.fleet.ledger import books
from flarewatch.settings import load_settings


def test_one_tails_state_stops_growing(monkeypatch):
    """Every window is shortened, so that a few hundred flights fill it."""
    for module, name in [
        (acknowledgements, "OPEN"),
        (acknowledgements, "ANSWERED"),
        (challenger, "_RETENTION"),
        (landings, "_RETENTION"),
        (runways, "_SLOTS"),
    ]:
        monkeypatch.setattr(module, name, getattr(module, name)._replace(per_tail=32))
    monkeypatch.setattr(books, "MAX_FACTS", 40)
    monkeypatch.setattr(recent, "_WINDOW_PAGES", 13)
    settings = load_settings(learning_report_window=100)
    full, later = saved_bytes((256, 512), settings)
    assert len(full) == 7
    assert {name: size for name, size in later.items() if size > 1.1 * full[name]} == {}
