"""The stages of the census of instruction data."""

from pathlib import Path

from motionlens.cli.data_jobs import Facts
from motionlens.cli.options import Options
from motionlens.core import stages


def run(stage: stages.CensusStage, output: Path, options: Options) -> Facts:
    return {}
