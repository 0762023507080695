"""The report of `motionlens diagnose`: one HTML file that holds its pictures and clips."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from motionlens.analysis.store import Store
from motionlens.core.files import write_json, write_text
from motionlens.core.modirect import CARDINALS
from motionlens.core.version import VERSION
from motionlens.datasets.clips import load_clip
from motionlens.report.style import figure
from motionlens.studies.diagnosis.drawing import as_accuracy
from motionlens.studies.diagnosis.findings import Findings, Measured
from motionlens.studies.diagnosis.gap_figures import draw_layers
from motionlens.studies.user_model.profile import profile
from motionlens.studies.user_model.verdict import BAR, judge, places, rounded
from motionlens.synth.scene import Scene
from motionlens.video.encode import write_video

_NEITHER = "none"  # of a reply that picks no one option
_MISTAKES = 2  # shown for each true direction
_FPS = 6


def page(found: Findings, stem: Path) -> None:
    """Write the page, and beside it a JSON file of its numbers."""
    assert found.diagnosed.store
    store = Store(found.diagnosed.store, found.diagnosed.held_out)
    asked, accuracies = _held_out(store), places(found.untuned)
    letters = [*asked["example"].iloc[0].replies, _NEITHER]
    confusion = pd.crosstab(asked["true"], asked["said"])
    confusion = confusion.reindex(CARDINALS, columns=[*CARDINALS, _NEITHER], fill_value=0)
    summary = {
        "model": found.untuned.spec.label,
        "scale": found.scale,
        "profile": list(profile(found.untuned, found.diagnosed.kinds)),
        "verdict": judge(accuracies, 100 * (asked["said"] == _NEITHER).mean())._asdict(),
        "frames": store.examples[0].source.sampled,
        "scenes": asked["scene"].nunique(),
        "questions": len(asked),
        "accuracy": {place: rounded(accuracy) for place, accuracy in accuracies.items()},
        "confusion": confusion.to_dict("index"),
        "letters": {
            letter: {x: round(100 * (asked[x] == letter).mean(), 1) for x in ("picked", "right")}
            for letter in letters
        },
    }
    write_json(stem.with_suffix(".json"), summary)
    html = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(html)
    media = {"curves": _curves(found.untuned, stem), "mistakes": list(_mistakes(asked, stem))}
    text = template.render(summary, **media, notes=found.notes, bar=BAR, version=VERSION)
    write_text(stem.with_suffix(".html"), text)


def _held_out(store: Store) -> pd.DataFrame:
    rows = []
    for row in store.questions.index[store.questions["held_out"]]:
        example, reply = store.examples[row], store.replies[row]
        at = store.picked(row)
        rows.append(
            {"example": example, "scene": example.scene, "reply": reply}
            | {"true": example.answer.lower(), "right": example.right_reply}
            | {"said": _NEITHER if at is None else example.options[at].lower()}
            | {"picked": _NEITHER if at is None else example.replies[at]}
        )
    return pd.DataFrame(rows)


def _curves(model: Measured, stem: Path) -> str:
    with figure(stem, 4.8, 3.7) as canvas:
        draw_layers(axes := canvas.subplots(), model)
        as_accuracy(axes)
        canvas.legend(loc="outside upper center", ncols=2, fontsize=8, columnspacing=1)
    return _inline(stem.with_suffix(".png"), "image/png")


def _mistakes(asked: pd.DataFrame, stem: Path) -> Iterator[dict[str, Any]]:
    wrong = asked[asked["said"] != asked["true"]].drop_duplicates("scene")
    for number, row in enumerate(wrong.groupby("true").head(_MISTAKES).itertuples(), start=1):
        source = row.example.source  # played whole, since two frames in a loop have no direction
        count = len(Scene.from_json(source.locator).path)
        order = tuple(range(count))[:: -1 if source.backwards else 1]
        frames = load_clip(replace(source, sampled=count, order=order)).frames
        write_video(file := stem.with_name(f"mistake{number}.mp4"), frames, _FPS)
        options = zip(row.example.replies, row.example.options, strict=True)
        yield row._asdict() | {"video": _inline(file, "video/mp4"), "options": dict(options)}


def _inline(file: Path, kind: str) -> str:
    return f"data:{kind};base64,{b64encode(file.read_bytes()).decode()}"
