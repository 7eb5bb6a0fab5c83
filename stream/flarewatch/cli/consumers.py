"""The `flarewatch webhook` and `flarewatch schemas` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from flarewatch.cli.options import Broker, Config, Prefix, UnusedRedis
from flarewatch.cli.terminal import print_json

commands_app = typer.Typer()


@commands_app.command()
def webhook(
    url: Annotated[
        str | None, Option(help="Where to post. Its secret is FLAREWATCH_WEBHOOK_SECRET.")
    ] = None,
    endpoint: Annotated[
        list[str] | None, Option(help="Only this one of the endpoints in the settings.")
    ] = None,
    undelivered: Annotated[
        bool, Option("--undelivered", help="Print the dead letters as JSON Lines, and exit.")
    ] = False,
    resend: Annotated[
        bool, Option("--resend", help="Try each dead letter once more, and exit.")
    ] = False,
    new_secret: Annotated[
        bool, Option("--new-secret", help="Print a new signing secret, and exit.")
    ] = False,
    broker: Broker = None,
    redis: UnusedRedis = None,
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Post each alert, signed, to your own endpoints."""
    import asyncio

    from flarewatch.consumers import dead_letters, signing
    from flarewatch.consumers.endpoint import load_endpoints
    from flarewatch.consumers.webhook import serve
    from flarewatch.records.outputs import encode
    from flarewatch.settings import load_settings
    from flarewatch.topics import names
    from flarewatch.topics.reading import find_partitions
    from flarewatch.worker.logs import start_logging

    if new_secret:
        return typer.echo(signing.new_secret())
    settings = load_settings(config, broker=broker, prefix=prefix, webhook_url=url)
    if undelivered:
        letters = dead_letters.read_dead_letters(settings)
        return print_json(encode(x) for x in letters if not endpoint or x.endpoint in endpoint)
    endpoints = load_endpoints(settings.webhook, endpoint)
    if resend:
        letters, has_failed = dead_letters.read_dead_letters(settings), False
        for each in endpoints:
            own = [letter for letter in letters if letter.endpoint == each.name]
            delivered, failure = asyncio.run(dead_letters.resend(settings, each, own))
            why = f"; the last failure: {failure.reason}" if failure else ""
            typer.echo(f"{each.name} took {delivered:,} of {len(own):,} dead letters{why}")
            has_failed |= failure is not None
        raise typer.Exit(int(has_failed))
    find_partitions(settings, [names.ALERTS, names.UNDELIVERED])
    start_logging(settings)
    return asyncio.run(serve(settings, endpoints))


@commands_app.command()
def schemas(
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("schemas"),
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Write a JSON Schema for each record, and an AsyncAPI document for the topics."""
    from flarewatch.consumers.schemas import generate
    from flarewatch.settings import load_settings

    files = generate(load_settings(config, prefix=prefix).prefix)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    typer.echo(f"Wrote asyncapi.json and {len(files) - 1} schemas to {out}")
