"""The training objective (Eq. 5) as a module that transformers' Trainer can run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from motionlens.core.example import Example
from motionlens.core.recipe import Recipe
from motionlens.models.backbone import Backbone
from motionlens.models.features import features_of, visual_tokens
from motionlens.models.footage import Footage, load_footage
from motionlens.models.packing import Pack, collate
from motionlens.models.tuned import make_trainable, trained_weights
from motionlens.motion.traces import in_units
from motionlens.training.motion_loss import MotionLoss


class Objective(nn.Module):
    """Every scene weighs the same, so the loss does not depend on how a batch is split."""

    def __init__(self, backbone: Backbone, recipe: Recipe, cache: Path | None) -> None:
        super().__init__()
        self.backbone, self.recipe, self.cache = backbone, recipe, cache
        self.tuned = make_trainable(backbone, recipe.lora)
        self.motion_loss: MotionLoss | None = None
        if recipe.motion_loss_weight:
            width = backbone.decoder.config.hidden_size
            self.motion_loss = MotionLoss(width).to(backbone.device)

    def forward(self, scenes: Sequence[Sequence[Example]]) -> dict[str, Tensor]:
        """`loss`, and its parts to log: the motion loss, and the answers' loss for each task."""
        footages = [load_footage(scene, self.backbone.fuse) for scene in scenes]
        visuals = [
            visual_tokens(features_of(footage, self.backbone, self.cache), self.backbone)
            for footage in footages
        ]
        losses = self._answer_losses(footages, visuals)
        if self.motion_loss is not None:
            each = map(self.motion_loss, visuals, (footage.clips for footage in footages))
            losses["motion"] = torch.stack(list(each)).mean()
            losses["loss"] = losses["loss"] + self.recipe.motion_loss_weight * losses["motion"]
        return losses

    def _answer_losses(
        self, footages: Sequence[Footage], visuals: Sequence[Sequence[Tensor]]
    ) -> dict[str, Tensor]:
        backbone, packs = self.backbone, []
        targets: list[tuple[int, int, int]] = []  # row, place in the row, token to predict there
        tasks: list[str] = []
        for row, (footage, visual) in enumerate(zip(footages, visuals, strict=True)):
            packs.append(Pack(visual, backbone.placeholder))
            for clip in footage.clips:
                layout = visual[clip.frames[0]].shape[:-1]
                for example in clip.examples:
                    text = in_units(example.right_reply, backbone.box_units(layout))
                    reply = [*backbone.reply_tokens(text), backbone.end_of_turn]
                    prompt = backbone.prompt(example, clip.times, layout)
                    path = packs[row].add(prompt.followed_by(reply[:-1]), clip.frames)
                    targets += zip([row] * len(reply), path[-len(reply) :], reply, strict=True)
                    tasks += [example.task] * len(reply)

        rows, places, tokens = torch.tensor(targets, device=backbone.device).T
        hidden = backbone.decode(collate(packs, backbone.embed))[rows, places]
        losses = nn.functional.cross_entropy(backbone.logits(hidden), tokens, reduction="none")
        parts = {"loss": (losses / rows.bincount()[rows]).sum() / len(packs)}
        for task in dict.fromkeys(tasks):  # per answer, so that chance reads as log(options)
            own = torch.tensor([name == task for name in tasks], device=backbone.device)
            parts[task] = losses[own].sum() / (tokens[own] == backbone.end_of_turn).sum()
        return parts

    def train(self, mode: bool = True) -> "Objective":
        super().train(mode)
        self.backbone.encoder.eval()  # frozen, and its features may have been cached
        return self

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Only what training changes, which keeps the Trainer's checkpoints small."""
        return trained_weights(self)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        frozen = super().state_dict()
        for name in self.state_dict():
            del frozen[name]
        return super().load_state_dict({**frozen, **state_dict}, strict=True)
