"""The settings of the census of instruction data (appendix D.1)."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, StringConstraints, field_validator, model_validator

from motionlens.core.folders import UserPath
from motionlens.core.section import Section, refuse, require
from motionlens.settings.catalogue import INSTRUCTIONS
from motionlens.settings.shared import Settings

Keyword = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Census(Section):
    keywords: tuple[Keyword, ...] = Field(default=("left", "right", "up", "down"), min_length=1)
    """The words that select a question-answer pair for judging. They match as whole words in any
    case, in the question or the answer: "close-up" matches, and "upright" does not.
    """
    judge: str | None = None
    """The key of the served or local model that judges the matches. With `null`, only the keywords
    are counted. A paid judge needs `allow_paid_calls`.
    """
    judged: PositiveInt | None = 5000
    """How many of each dataset's matches are judged. With `all` or `null`, every match is judged,
    as in the paper, which takes about a million calls.
    """
    max_new_tokens: PositiveInt = 8
    """The number of tokens at which the judge's reply is stopped."""
    seed: int = Field(default=0, ge=0)
    """The seed of the samples. A larger sample begins with the smaller one, so your labels and a
    server's replies are reused.
    """
    label_dataset: str = "llava_onevision_video"
    """The dataset whose matches are exported for you to label (appendix D.1.2)."""
    to_label: PositiveInt = 5000
    """How many matches are exported for you to label (appendix D.1.2)."""
    labels: UserPath | None = None
    """The file with your labels, which must lie outside `results/`."""

    @field_validator("judged", mode="before")
    @classmethod
    def _all(cls, count: Any) -> Any:
        return None if count == "all" else count

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        require(self.label_dataset, INSTRUCTIONS, "label_dataset")
        if self.labels and not self.labels.is_file():
            refuse("labels", cause=f"{self.labels} is not a file")
        if self.labels and self.labels.absolute().is_relative_to(Path("results").absolute()):
            refuse("labels", cause=f"move {self.labels} out of results/, where runs replace files")
        return self


class CensusSettings(Settings):
    census: Census = Census()
    """[The census](docs/census.md) of direction in instruction data: Table 9 and Figure 7."""

    @model_validator(mode="after")
    def _judge_can_be_asked(self) -> Self:
        if (judge := self.census.judge) not in (None, *self.askable_models):
            cause = f"is no served or local model; accepted: {', '.join(self.askable_models)}"
            refuse("census", "judge", cause=f"{judge!r} {cause}")
        return self
