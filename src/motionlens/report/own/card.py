"""The model card of a repaired model."""

import yaml

from motionlens.core.stages import Report, Train
from motionlens.report.own.tables import by_measure, repair
from motionlens.report.table import Table, as_markdown


def card(
    report: Report, training: Train, base: str, revision: str | None, frames: int, is_merged: bool
) -> str:
    """`base` is a hub id, or a folder's absolute path."""
    table, lora = repair(report), training.recipe.lora
    assert lora
    about = {
        "library_name": "transformers" if is_merged else "peft",
        **({} if base.startswith("/") else {"base_model": base}),
        "pipeline_tag": "video-text-to-text",
        "tags": ["motionlens", "deltadirect"],
    }
    source = "folder" if is_merged else repr(base) + f", revision={revision!r}" * bool(revision)
    code = [
        *([] if is_merged else ["from peft import PeftModel"]),
        "from transformers import AutoModelForImageTextToText, AutoProcessor",
        "",
        'folder = "."  # where this card is',
        f"processor = AutoProcessor.from_pretrained({source})",
        f"model = AutoModelForImageTextToText.from_pretrained({source})",
        *([] if is_merged else ["model = PeftModel.from_pretrained(model, folder)"]),
    ]
    paragraphs = [
        f"---\n{yaml.safe_dump(about, sort_keys=False)}---",
        "# Repaired for direction of motion",
        f"This is {as_markdown(base)}, tuned by motionlens with the DeltaDirect loss of "
        "*Which Way Did It Move?* (arXiv 2605.22823). It keeps that model's licence. "
        f"The projector was trained, and the decoder through LoRA of rank {lora.rank}.",
        "\n".join(f"    {line}".rstrip() for line in code),
        f"It was trained and tested on {frames} evenly spaced frames of each clip, so show it as "
        "many. Its training questions are the test's, on other scenes.",
        Table(table.caption, by_measure(table.long), table.long, table.notes).markdown().strip(),
        "Colour and shape, of synthetic objects, show what it has kept. Other skills were not "
        "measured. `repair.provenance.json` has every setting and version.",
    ]
    return "\n\n".join(paragraphs) + "\n"
