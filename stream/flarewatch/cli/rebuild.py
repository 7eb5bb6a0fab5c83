"""The `flarewatch rebuild` command."""

from contextlib import closing

from flarewatch.cli.options import Broker, Config, Prefix, Redis
from flarewatch.cli.terminal import out, progress_bar


def rebuild(
    broker: Broker = None, redis: Redis = None, prefix: Prefix = None, config: Config = None
) -> None:
    """Replace the Redis views with what the topics hold. Workers may keep running."""
    from flarewatch.settings import load_settings
    from flarewatch.topics.reading import find_partitions
    from flarewatch.views.filling import SOURCES, refill
    from flarewatch.views.store import open_views

    settings = load_settings(config, broker=broker, redis=redis, prefix=prefix)
    with closing(open_views(settings)) as views:
        find_partitions(settings, SOURCES)  # Clear nothing unless Kafka can replace it.
        views.clear()
        with progress_bar() as progress:
            task = progress.add_task("Rebuilding", total=None)
            for count in refill(views, settings):
                progress.advance(task, count)
        sizes = ", ".join(f"{name} {size:,}" for name, size in views.sizes().items() if size)
        out.print(f"Rebuilt the views: {sizes or 'the topics are empty'}")
