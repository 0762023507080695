"""The `motionlens` command. Its imports are late, so that help appears at once."""

from pathlib import Path
from typing import Annotated

import typer

from motionlens.core.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def motionlens() -> None:
    """Diagnose and repair directional motion blindness in Video-LLMs."""


@app.command()
def stage(
    settings: Annotated[Path, typer.Argument(help="A settings.json under results/stages.")],
    workers: Annotated[int, typer.Option(min=1, help="Workers that generate or check data.")] = 1,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, help="Calls to a server at once.")
    ] = 8,
    retries: Annotated[int, typer.Option(min=0, help="Of each call to a server.")] = 6,
    allow_paid_calls: Annotated[bool, typer.Option(help="To a server marked as paid.")] = False,
) -> None:
    """Run one job of the workflow, and write its results beside its settings."""
    from motionlens.cli.jobs import run_stage
    from motionlens.core.model_settings import Serving

    run_stage(
        settings, workers, Serving(concurrency=concurrency, retries=retries), allow_paid_calls
    )


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"motionlens: {error}", err=True)
        raise SystemExit(2) from None
