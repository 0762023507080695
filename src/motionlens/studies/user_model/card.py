"""The model card of a repaired model."""

from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import yaml

from motionlens.core.flow import FLOW_FRAMES
from motionlens.report.stage import Report
from motionlens.report.table import Table, as_markdown
from motionlens.settings.recipe import Recipe
from motionlens.studies.profile.tables import frames_notes, kind_columns
from motionlens.studies.user_model.tables import by_measure, repair

_PAPER = "*Which Way Did It Move?* (arXiv 2605.22823)"
_EXAMPLE = """\
import motionlens

model, processor = motionlens.load(".")  # the folder of this card
video = {"type": "video", "path": "clip.mp4"}
question = {"type": "text", "text": "Which way does the object move?"}
inputs = processor.apply_chat_template(
    [{"role": "user", "content": [video, question]}],
    add_generation_prompt=True,
    tokenize=True,
    return_dict=True,
    return_tensors="pt",
).to(model.device)
output = model.generate(**inputs, max_new_tokens=32, do_sample=False)
answer = processor.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
print(answer)"""


class Base(NamedTuple):
    name: str
    checkpoint: str  # a hub id, or a folder
    revision: str | None  # the commit on the hub, which a folder does not have


def card(report: Report, recipe: Recipe, base: Base, frames: int, is_merged: bool) -> str:
    table, (tag, how) = repair(report), _method(recipe)
    titles = ", ".join(kind_columns(report)).lower()
    taught = f"kinds of motion: {titles}" if titles else "direction of motion"
    metadata = {
        "library_name": "motionlens" if recipe.flow else "transformers" if is_merged else "peft",
        **({"base_model": base.checkpoint} if base.revision else {}),
        "pipeline_tag": "video-text-to-text",
        "tags": ["motionlens", tag],
    }
    paragraphs = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---",
        f"# Repaired for {taught}",
        f"This is {as_markdown(base.name)}, repaired by motionlens with {how} "
        "It keeps that model's licence.",
        indent(_EXAMPLE, "    "),
        f"It was trained and tested on {frames} evenly spaced frames of each clip, which is what "
        "this processor shows it.",
        *(f"{note} For those, give the processor `num_frames`." for note in frames_notes(report)),
        *_without_motionlens(recipe, base, is_merged),
        Table(table.caption, by_measure(table.long), table.long, table.notes).markdown().strip(),
        "Colour, shape and descriptions show what it has kept. Other skills were not measured. "
        "`repair.provenance.json` has every setting and version.",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _method(recipe: Recipe) -> tuple[str, str]:
    """Return the method's tag, and the end of a sentence that says what was trained."""
    lora = f"through LoRA of rank {recipe.lora.rank}" if recipe.lora else ""
    if recipe.flow:
        return "flow-injection", (
            f"flow injection: the optical flow of up to {FLOW_FRAMES} frames is added to the "
            "visual tokens through a learned matrix. "
            + (f"For videos alone, the decoder was tuned {lora}. " if lora else "")
            + "A photo or plain text gets the base model's answer."
        )
    trained = f"The projector was trained, and the decoder {lora}."
    if recipe.motion_loss_weight:
        return "deltadirect", f"the DeltaDirect loss of {_PAPER}. {trained}"
    return "tuning", f"plain instruction tuning, as in {_PAPER}. {trained}"


def _without_motionlens(recipe: Recipe, base: Base, is_merged: bool) -> list[str]:
    if recipe.flow:
        return ["It needs motionlens, since neither peft nor transformers computes optical flow."]
    source, from_peft = repr(base.checkpoint), "PeftModel"
    if is_merged:
        source = "folder"
    elif base.revision:
        source += f", revision={base.revision!r}"
    elif Path(base.checkpoint).is_absolute():  # which a card that is shared must not give away
        source = "PeftConfig.from_pretrained(folder).base_model_name_or_path"
        from_peft = "PeftConfig, PeftModel"
    code = [
        *([] if is_merged else [f"from peft import {from_peft}"]),
        "from transformers import AutoModelForImageTextToText, AutoProcessor",
        "",
        'folder = "."  # where this card is',
        f"processor = AutoProcessor.from_pretrained({source})",
        f"model = AutoModelForImageTextToText.from_pretrained({source})",
        *([] if is_merged else ["model = PeftModel.from_pretrained(model, folder)"]),
    ]
    intro = "It also loads without motionlens. Then show it as many frames, and of the same size."
    return [intro, indent("\n".join(code), "    ")]
