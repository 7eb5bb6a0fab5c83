"""The `flarewatch webhook` and `flarewatch schemas` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from flarewatch.cli.options import Broker, Config, Prefix, UnusedRedis
from flarewatch.cli.terminal import print_json

if TYPE_CHECKING:
    from flarewatch.consumers.endpoint import Endpoint
    from flarewatch.settings import Settings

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

    from flarewatch.consumers import signing
    from flarewatch.consumers.dead_letters import read_dead_letters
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
        letters = (x for x in read_dead_letters(settings) if not endpoint or x.endpoint in endpoint)
        return print_json(map(encode, letters))
    endpoints = load_endpoints(settings.webhook, endpoint)
    if resend:
        return _resend(settings, endpoints)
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


def _resend(settings: "Settings", endpoints: list["Endpoint"]) -> None:
    import asyncio

    from flarewatch.consumers.dead_letters import read_dead_letters, resend

    letters, is_complete = read_dead_letters(settings), True
    for endpoint in endpoints:
        own = [letter for letter in letters if letter.endpoint == endpoint.name]
        delivered, failure = asyncio.run(resend(settings, endpoint, own))
        why = f"; the last failure: {failure.reason}" if failure else ""
        typer.echo(f"{endpoint.name} took {delivered:,} of {len(own):,} dead letters{why}")
        is_complete &= failure is None
    if not is_complete:
        raise typer.Exit(1)
