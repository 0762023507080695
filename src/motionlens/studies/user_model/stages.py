"""The stages that take in the user's clip list and adapter."""

from pathlib import Path
from typing import Literal

from motionlens.core.errors import about
from motionlens.core.example import Decoder, Example
from motionlens.core.files import remove
from motionlens.core.options import Options
from motionlens.core.section import omit_default
from motionlens.core.stage import Details, Stage
from motionlens.datasets.clip_lists.spans import Part, Span
from motionlens.stages.examples import save_examples


class ReadClips(Stage):
    """Turn a part of the user's clip list into examples."""

    product = "examples.parquet"
    kind: Literal["clips"] = "clips"
    version: int = 3
    clips: Path
    fingerprint: str | None = omit_default(None)  # in stages of the first release
    part: Part
    frames: int
    decoder: Decoder
    seed: int
    trained_on: tuple[Span, ...] = omit_default(())  # by the model that is to be asked

    def questions(self) -> list[Example]:
        from motionlens.datasets.clip_lists.questions import examples_of
        from motionlens.datasets.clip_lists.reading import read_clip_list

        clips, how = read_clip_list(self.clips), (self.frames, self.decoder, self.seed)
        with about(self.clips):
            return examples_of(clips, self.part, *how, self.trained_on)

    def run(self, output: Path, options: Options) -> Details:
        return save_examples(output, self.questions())


class LinkAdapter(Stage):
    """Link to an adapter that the user names, under the name of its content."""

    product = "adapter"
    kind: Literal["adapter"] = "adapter"
    of: Path
    fingerprint: str | None = omit_default(None)  # in stages of the first release

    def user_files(self) -> list[Path]:
        return sorted(file for file in self.of.iterdir() if file.is_file())

    def run(self, output: Path, options: Options) -> None:
        remove(output)
        output.symlink_to(self.of)
