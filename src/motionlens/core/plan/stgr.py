"""Planning Motion-o's data and its tunings: SFT on a mix of STGR, then GSPO."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from motionlens.core import stages
from motionlens.core.motion_o import GSPO_MIX, Mix, Tags, Task, Tuning
from motionlens.core.plan.data import DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.recipe import Recipe
from motionlens.core.stages.motion_o import Densify, MixStgr, ReadStgr


class Variant(NamedTuple):
    """Of the data: the defaults are the paper's, and the others its ablations."""

    dense: bool = True
    tags: Tags | None = "discrete"

    @property
    def suffix(self) -> str:
        tags = "" if self.tags == "discrete" else f"_{self.tags or 'untold'}"
        return tags if self.dense else f"_sparse{tags}"


DEFAULT = Variant()


class StgrPlan:
    def __init__(self, data: DataPlan, models: ModelPlan) -> None:
        self._data, self._models, self._settings = data, models, data.settings
        self._own, model = data.settings.motion_o, data.settings.model
        default = {model: Tuning(name=f"Motion-o ({data.settings.models[model].name[:80]})")}
        self.tunings = {key: x for key, x in (self._own.tuned or default).items() if x}

    def mix(self, name: str, variant: Variant = DEFAULT) -> Path:
        stgr, is_gspo = self._own.stgr, name == GSPO_MIX
        return self._mixed(
            name,
            variant,
            rows=self._rows("RL" if is_gspo else "SFT", variant.dense),
            use="gspo" if is_gspo else "sft",
            mix=stgr.mixes[name],
            frames=self._own.frames.training,
            seed=self._settings.seed,
        )

    def test(self, tags: Tags | None = "discrete") -> Path:
        return self._mixed(
            "test",
            Variant(tags=tags),
            rows=self._rows("SFT", dense=True),
            use="test",
            mix=Mix(spatio_temporal=self._own.stgr.test),
            frames=self._own.frames.evaluation,
            seed=self._own.stgr.seed,
        )

    def sft(
        self, key: str, variant: Variant = DEFAULT, recipe: Recipe | None = None, suffix: str = ""
    ) -> Path:
        mix, recipe = self.tunings.get(key, Tuning(name=key)).mix, recipe or self._own.sft
        stage = stages.Train(
            version=2 if recipe.motion_loss_weight else 1,  # of how a partial track gives steps
            name=f"{key}-sft{variant.suffix}{suffix}",
            recipe=recipe,
            **self._on(key, self.mix(mix, variant)),
        )
        return self._data.add(stage).output

    def gspo(self, key: str, variant: Variant = DEFAULT, grounding: bool = True) -> Path:
        stage = stages.Reinforce(
            name=f"{key}-gspo{variant.suffix}" + "_no_grounding" * (not grounding),
            adapter=self.sft(key, variant),
            recipe=self._own.gspo if grounding else self._own.gspo.without_grounding,
            **self._on(key, self.mix(GSPO_MIX, variant)),
        )
        return self._data.add(stage).output

    def _on(self, key: str, examples: Path) -> dict[str, Any]:
        """No features are kept: those of 60,000 videos would take terabytes."""
        return self._models.model_on(key, examples) | {
            "features": None,
            "seed": self._settings.seed,
        }

    def _mixed(self, name: str, variant: Variant, **parts: Any) -> Path:
        stage = MixStgr(
            name=name + variant.suffix,
            tags=variant.tags,
            split=(self._own.stgr.held_out, self._own.stgr.seed),
            pixels=self._own.frames.pixels,
            decoder=self._settings.decoder,
            **parts,
        )
        return self._data.add(stage).output

    def _rows(self, file: Literal["SFT", "RL"], dense: bool) -> Path:
        """Only the tasks that some mix has, so that nobody needs the media of the others."""
        stgr = self._own.stgr
        mixes = [x for name, x in stgr.mixes.items() if (name == GSPO_MIX) == (file == "RL")]
        tasks = {task for mix in mixes for task in mix.counts}
        stage = ReadStgr(
            name=file,
            dataset=self._data.dataset("stgr"),
            tasks=tuple(sorted(tasks | {Task.SPATIO_TEMPORAL} if file == "SFT" else tasks)),
            decoder=self._settings.decoder,
            leave_out_bad_media=self._settings.leave_out_bad_media,
            leave_out_bad_rows=stgr.leave_out_bad_rows,
        )
        rows = self._data.add(stage).output
        if not (dense and stgr.stride):
            return rows
        masks = self._data.dataset("sa_v")
        return self._data.add(
            Densify(
                name=file,
                rows=rows,
                dataset=masks,
                stride=stgr.stride,
                leave_out_bad_media=stage.leave_out_bad_media,
            )
        ).output
