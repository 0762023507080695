"""The runs of GSPO that the tables compare."""

from typing import Any, NamedTuple

from motionlens.core.marks import Mark
from motionlens.settings.gspo import OUR_REWARD, PAPERS_REWARD, Gspo, Reward


class Run(NamedTuple):
    """One way to reward a recipe of GSPO."""

    label: str  # what follows the tuned model's name in a row's label
    suffix: str  # of its stage's name
    reward: Reward = OUR_REWARD
    is_grounded: bool = True
    marks: tuple[Mark, ...] = ()

    def after(self, sft: str) -> str:
        """Return the label of its row on stories, given that of the SFT that it starts from."""
        return f"{sft} + GSPO{self.label}"

    def fields(self, recipe: Gspo) -> dict[str, Any]:
        """Return the fields of its stage that say how it is trained."""
        recipe = recipe if self.is_grounded else recipe.without_grounding
        return {"recipe": recipe, "reward": self.reward}


PAPERS = Run("", "_any_change", PAPERS_REWARD)
UNGROUNDED = Run(", no grounding", "_no_grounding", is_grounded=False)
OURS = Run(
    ", right tags only",
    "",
    marks=(
        Mark(
            origin="With our grounding reward, and not the paper's",
            detail="It pays only for a right tag that comes to rest on frozen frames.",
        ),
    ),
)
SHUFFLED = Run(
    ", shuffled rewards",
    "_shuffled",
    PAPERS_REWARD.model_copy(update={"is_shuffled": True}),
    marks=(
        Mark(
            origin="Our control",
            detail="The rewards are shuffled within each group, so its updates are noise.",
        ),
    ),
)
