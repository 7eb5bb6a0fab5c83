from contextlib import closing, contextmanager
from uuid import uuid4

import pytest

from flarewatch.demo.embedded import embedded_redis
from flarewatch.demo.process import free_port
from flarewatch.settings import Settings
from flarewatch.settings.dashboard import DashboardSettings
from flarewatch.views.store import open_views


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with embedded_redis(tmp_path_factory.mktemp("redis")) as (url, _):
        yield url


@pytest.fixture(scope="session")
def fakeredis_url(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        with embedded_redis(tmp_path_factory.mktemp("fakeredis")) as (url, _):
            patch.undo()
            yield url


@pytest.fixture(scope="session")
def new_views(redis_url):
    @contextmanager
    def opened(url=redis_url, keep=1000):
        settings = Settings(
            redis=url, prefix=uuid4().hex, dashboard=DashboardSettings(keep_records=keep)
        )
        with closing(open_views(settings)) as views:
            yield views
            views.clear()

    return opened


@pytest.fixture(params=["redis_url", "fakeredis_url"])
def views(request, new_views):
    """On the installed Redis, and on the one that the demo falls back on."""
    with new_views(request.getfixturevalue(request.param)) as views:
        yield views


@pytest.fixture(scope="session")
def offline_settings(redis_url):
    """Makes settings for a dashboard with views of its own, and a Kafka that is not running."""

    def make(**dashboard):
        options = DashboardSettings(**{"listen": "127.0.0.1:0"} | dashboard)
        return Settings(f"127.0.0.1:{free_port()}", redis_url, uuid4().hex, dashboard=options)

    return make
