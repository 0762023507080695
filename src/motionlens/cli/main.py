"""The `motionlens` command. Its imports are late, so that help appears at once."""

from pathlib import Path
from typing import Annotated

import typer

from motionlens.core.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Gpus = Annotated[int, typer.Option(min=0, help="GPUs on each node. Fewer found is an error.")]
Nodes = Annotated[int, typer.Option(min=1, help="Nodes on which srun starts this training.")]
_SNAKEMAKES_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}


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
    gpus: Gpus = 0,
    nodes: Nodes = 1,
    zero: Annotated[int, typer.Option(min=2, max=3, help="ZeRO's stage, on several GPUs.")] = 2,
    shard: Annotated[str | None, typer.Option(help="Do a share of the work: 2-of-5.")] = None,
    merge: Annotated[int | None, typer.Option(min=1, help="Join so many finished shards.")] = None,
) -> None:
    """Run one job of the workflow, and write its results beside its settings."""
    from motionlens.cli.jobs import run_stage
    from motionlens.cli.options import Options
    from motionlens.core.model_settings import Serving
    from motionlens.core.shard import Shard

    if shard and merge:
        raise InputError("give --shard or --merge, not both")
    serving = Serving(concurrency=concurrency, retries=retries)
    part = Shard.parse(shard) if shard else None
    run_stage(settings, Options(workers, serving, allow_paid_calls, gpus, nodes, zero, part, merge))


@app.command(context_settings=_SNAKEMAKES_ARGUMENTS)
def plan(context: typer.Context) -> None:
    """Estimate the jobs, GPU-hours, paid calls and disk that some targets still need.

    It takes snakemake's arguments: motionlens plan results/table1.csv --profile slurm
    """
    from motionlens.cli import show

    show.plan(context.args)


@app.command(context_settings=_SNAKEMAKES_ARGUMENTS)
def doctor(
    context: typer.Context,
    submit: Annotated[bool, typer.Option(help="Also run a short job on the GPUs.")] = False,
) -> None:
    """Check a cluster before anything is queued, and say how to cure what is wrong.

    It takes snakemake's arguments, with --profile slurm by default: motionlens doctor --submit
    """
    from motionlens.cli import show

    if not show.doctor(context.args, submit):
        raise typer.Exit(1)


@app.command()
def results(
    name: Annotated[str, typer.Argument(help="A table or figure, such as table1.")] = "",
    versions: Annotated[list[str] | None, typer.Argument(help="Two, to compare.")] = None,
) -> None:
    """List the versions of a result, or show the settings and numbers in which two differ.

    For example: motionlens results table1 3fa1 b07c
    """
    from motionlens.cli import show

    if not versions:
        show.versions(name)
    elif len(versions) == 2:
        show.differences(name, *versions)
    else:
        raise InputError(f"give two versions to compare; `motionlens results {name}` lists them")


@app.command(hidden=True)
def probe(
    output: Path,
    paths: Annotated[list[Path] | None, typer.Argument()] = None,
    gpus: Gpus = 0,
    nodes: Nodes = 1,
) -> None:
    """The job of `doctor --submit`."""
    from motionlens.cluster.probe import probe

    probe(output, paths or [], gpus, nodes)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"motionlens: {error}", err=True)
        raise SystemExit(2) from None
