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
    workers: Annotated[int, typer.Option(min=1, help="Processes that generate data.")] = 1,
) -> None:
    """Run one job of the workflow, and write its results beside its settings."""
    from motionlens.cli.jobs import run_stage

    run_stage(settings, workers)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"motionlens: {error}", err=True)
        raise SystemExit(2) from None
