"""The stages of the two uses of optical flow that train nothing."""

from pathlib import Path
from typing import Literal

from motionlens.core.example import read_examples, write_examples
from motionlens.core.options import Options
from motionlens.core.records import write_records
from motionlens.core.stage import Details, Stage


class AnswerByFlow(Stage):
    """Answer from optical flow alone, with no model."""

    product = "records.parquet"
    kind: Literal["flow"] = "flow"
    examples: Path

    def run(self, output: Path, options: Options) -> Details:
        from motionlens.evaluation.baselines import answer_by_flow

        write_records(output, answer_by_flow(read_examples(self.examples), options.workers))
        return {}


class TellFlow(Stage):
    """Put a sentence that describes the clip's optical flow before each question."""

    product = "examples.parquet"
    kind: Literal["told"] = "told"
    examples: Path

    def run(self, output: Path, options: Options) -> Details:
        from motionlens.evaluation.baselines import tell_flow

        write_examples(output, tell_flow(read_examples(self.examples), options.workers))
        return {}
