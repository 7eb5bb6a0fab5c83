from contextlib import closing
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from flarewatch.records.outputs import Alert, final_revisions
from flarewatch.records.status import AircraftStatus
from flarewatch.servers.embedded import embedded_redis
from flarewatch.settings import Settings
from flarewatch.views import store


@pytest.fixture(scope="module", params=["installed", "fakeredis"])
def url(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "fakeredis":
            patch.setenv("PATH", "")
        with embedded_redis(tmp_path_factory.mktemp("redis")) as (url, _):
            patch.undo()
            yield url


def new_views(url):
    prefix = uuid4().hex
    return prefix, closing(store.open_views(Settings(redis=url, prefix=prefix)))


def alert(number, revision=1):
    return Alert(
        id=f"alert-{number}",
        revision=revision,
        t=1000.5 + number,
        tail="N1",
        code="test",
        level=1,
        value=revision,
        limit=0,
        unit="g",
        message="",
        result_id="landing",
    )


@given(st.lists(st.builds(alert, st.integers(0, 7), st.integers(1, 3)), max_size=25))
def test_any_order_and_any_repeats_give_the_same_bounded_view(url, alerts):
    prefix, opened = new_views(url)
    with opened as views, pytest.MonkeyPatch.context() as patch, Redis.from_url(url) as redis:
        patch.setitem(store.LIMITS, "alerts", 4)
        views.write_outputs(alerts)
        stream = redis.xrange(f"{prefix}flarewatch:alerts:stream")
        views.write_outputs(alerts[::-1])

        assert views.alerts() == final_revisions(alerts)[-4:]
        assert redis.xrange(f"{prefix}flarewatch:alerts:stream") == stream
        assert len(stream) <= 4
        assert redis.hlen(f"{prefix}flarewatch:alerts:revisions") <= 4


def test_the_status_sent_last_wins_whatever_its_clock(url):
    def status(t):
        return AircraftStatus("N1", t, "cruise", False, *[None] * 9)

    with new_views(url)[1] as views:
        views.write_statuses([status(6e9)], sent_ms=1_700_000_000_000)
        views.write_statuses([status(200)], sent_ms=1_700_000_000_002)
        views.write_statuses([status(100)], sent_ms=1_700_000_000_001)
        assert views.fleet() == [status(200)]


def test_views_are_whole_only_after_an_undisturbed_fill(url):
    with new_views(url)[1] as views:
        assert not views.is_whole()
        with views.filling():
            views.clear()
            interrupted = views.filling()
            interrupted.__enter__()
        assert not views.is_whole()
        with views.filling():
            assert not views.is_whole()
        assert views.is_whole()


def test_an_evicted_key_is_noticed_and_can_be_filled_again(url):
    prefix, opened = new_views(url)
    with opened as views, Redis.from_url(url) as redis:
        for _ in range(2):
            with views.filling():
                views.write_outputs([alert(1)])
            assert views.is_whole()
            assert views.alerts() == [alert(1)]
            redis.delete(f"{prefix}flarewatch:alerts")
            assert not views.is_whole()
