import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import pytest
from msgspec.structs import replace

from flarewatch.dashboard.access.users import Users
from flarewatch.dashboard.server import dashboard_in_background
from flarewatch.demo.embedded import embedded_redis
from flarewatch.views.revocations import Revocations
from flarewatch.views.store import open_views
from tests.support.cluster import eventually
from tests.support.dashboard import ApiClient, next_event

PASSWORD = "a long password"


@pytest.fixture(scope="module")
def users_file(tmp_path_factory):
    users, path = Users.new(), tmp_path_factory.mktemp("users") / "users.json"
    users.add("sam", "operations", PASSWORD)
    users.save(path)
    return path


@pytest.fixture
def settings(offline_settings, users_file):
    return offline_settings(users=str(users_file))


@contextmanager
def dashboard(settings):
    with dashboard_in_background(settings) as url:
        yield ApiClient(url)


def log_in(api):
    reply = api("/api/session", {"name": "sam", "password": PASSWORD})
    return reply.headers["Set-Cookie"].partition(";")[0]


def log_out(api, cookie):
    return api("/api/session", method="DELETE", Cookie=cookie)


def statuses(api, *cookies):
    return [api("/api/alerts", Cookie=cookie).status for cookie in cookies]


def test_a_log_out_holds_on_every_replica_through_restarts_and_a_loss_of_redis_s_data(settings):
    with closing(open_views(settings)) as views:
        with dashboard(settings) as one, dashboard(settings) as other:
            ended, kept = log_in(one), log_in(one)
            with other.open("/api/stream", Cookie=ended) as stream:
                assert stream.status == 200
                assert log_out(one, ended).status == 200
                assert statuses(other, ended, kept) == [401, 200]
                assert next_event(stream, "never") is None

        with dashboard(settings) as restarted:
            assert statuses(restarted, ended, kept) == [401, 200]
            views.clear()
            assert statuses(restarted, ended, kept) == [401, 200]
            with dashboard(settings) as added:
                eventually(lambda: statuses(added, kept) == [200], "the log-outs are written back")
                assert statuses(added, ended) == [401]

        views.clear()
        with dashboard(settings) as alone:
            assert statuses(alone, ended, kept, log_in(alone)) == [401, 401, 200]


def test_without_redis_a_log_out_returns_an_error_and_the_outage_is_still_shown(settings, tmp_path):
    with ExitStack() as redis:
        url, _ = redis.enter_context(embedded_redis(tmp_path))
        with dashboard(replace(settings, redis=url)) as api:
            ended, kept = log_in(api), log_in(api)
            log_out(api, ended)
            redis.close()
            reply = log_out(api, kept)
            assert (reply.status, "Set-Cookie" in reply.headers) == (503, False)
            assert "the session is still open" in reply.json["error"]
            health = partial(api, "/api/health")
            assert [health(Cookie=each).status for each in (ended, kept)] == [401, 200]


def test_a_redis_that_restarts_from_an_old_snapshot_revives_no_session(settings, tmp_path):
    def allowed_by_a_new_dashboard(views):
        revocations = Revocations(views)
        revocations.repair()
        return [id_ for id_ in (b"ended", b"open") if revocations.allows(id_, started_t)]

    with closing(open_views(settings)) as views:
        first = Revocations(views)
        first.repair()
        started_t = time.time()
        (key,) = views.redis.keys(f"{views.root}revoked*")
        snapshot = dict(views.redis.zrange(key, 0, -1, withscores=True))
        first.revoke(b"ended", started_t + 3600)
        assert allowed_by_a_new_dashboard(views) == [b"open"]

    with (
        embedded_redis(tmp_path) as (url, _),
        closing(open_views(replace(settings, redis=url))) as restarted,
    ):
        restarted.redis.zadd(key, snapshot)
        assert [allowed_by_a_new_dashboard(restarted) for _ in range(2)] == [[], []]


def test_an_expired_session_leaves_the_list(views):
    revocations = Revocations(views)
    revocations.revoke(b"expired", 1)
    revocations.revoke(b"current", 1e12)
    revocations.repair()
    assert Revocations(views).read().keys() & {b"expired", b"current"} == {b"current"}
