"""From a copy of a dataset to checked Examples. Every file is opened before any model is."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from motionlens.core.catalogue import REAL_BENCH
from motionlens.core.columns import REAL_FOOTAGE
from motionlens.core.errors import InputError
from motionlens.core.example import ClipSource, Example
from motionlens.core.progress import in_threads
from motionlens.core.stages import ReadBenchmark
from motionlens.datasets.benchmarks import (
    everyday,
    fine_grained,
    general,
    grounded,
    realbench,
    standard,
    walkers,
)
from motionlens.datasets.clips import load_ends
from motionlens.datasets.copy import Copy

READERS: dict[str, Callable[[Copy], Iterator[Example]]] = {
    "SSv2": realbench.ssv2,
    "KTH": realbench.kth,
    "TOMATO": realbench.tomato,
    "Walkers": walkers.walkers,
    "Everyday": everyday.everyday,
    "MVBench": standard.mvbench,
    "NExT-QA": standard.nextqa,
    "PerceptionTest": standard.perception_test,
    "EgoSchema": standard.egoschema,
    "TGIF-QA": standard.tgif_qa,
    "TempCompass": fine_grained.tempcompass,
    "Vinoground": fine_grained.vinoground,
    "FAVOR": fine_grained.favor,
    "MotionBench": fine_grained.motionbench,
    "V-STaR": grounded.vstar,
    "TVGBench": grounded.tvgbench,
    "Video-MME": general.video_mme,
    "WorldSense": general.worldsense,
    "motion_o-MVBench": standard.mvbench,
    "motion_o-MotionBench": fine_grained.motionbench,
}


def assemble(stage: ReadBenchmark, workers: int = 1) -> tuple[list[Example], list[str]]:
    """The examples, and for the table a sentence on each kind that was left out."""
    examples, notes = _read(stage), []
    if faults := bad_media(examples, stage.name, stage.leave_out_bad_media, workers):
        # Vinoground's score needs all four questions of a pair.
        unit = (lambda x: x.scene) if stage.name == "Vinoground" else (lambda x: x.source.locator)
        bad = {unit(example) for example in examples if example.source.locator in faults}
        kept = [example for example in examples if unit(example) not in bad]
        notes.append(f"{len(examples) - len(kept)} question(s) left out, for unreadable media")
        examples = kept
    if stage.name == "KTH":
        labelled = in_threads(realbench.label_from_pixels, examples, "Labelling KTH", workers)
        if unclear := labelled.count(None):
            notes.append(f"{unclear} range(s) left out, in which nobody clearly crosses the frame")
        examples = list(filter(None, labelled))
    if len({example.scene for example in examples}) < (1 if stage.clip else 2):
        raise InputError(f"{stage.dataset}: gives too few clips to score {stage.name}")

    examples.sort(key=lambda example: (example.scene, example.clip))  # a clip is encoded once
    if stage.name in (*REAL_BENCH, *REAL_FOOTAGE):
        examples = [rotated for example in examples for rotated in example.rotations()]
    return examples, notes


def _read(stage: ReadBenchmark) -> list[Example]:
    copy = Copy(stage.dataset, stage.frames, stage.decoder, stage.pixels)
    if clip := stage.clip:
        video = str(clip.video)
        source = copy.source(video, start=clip.start, end=clip.end)
        return [Example(video, video, source, "description", clip.prompt, answer="")]
    examples = list(READERS[stage.name](copy))
    for name, count in Counter(example.id for example in examples).items():
        if count > 1:
            raise InputError(f"{copy.folder}: its annotations list {name} {count} times")
    return examples


def bad_media(examples: Iterable[Example], name: str, is_allowed: bool, workers: int) -> set[str]:
    """The locators that cannot be read. Unless that `is_allowed`, they are listed in an error."""
    faults = _faults(examples, name, workers)
    listing = "".join(f"\n  {fault}" for fault in sorted(set(faults.values())))
    if faults and not is_allowed:
        cure = "mend them, or set leave_out_bad_media: true"
        if any("nturgbd" in fault for fault in faults.values()):
            cure += "; the clips in nturgbd must be requested from NTU RGB+D"
        raise InputError(f"{name}: {len(faults)} clip(s) cannot be read; {cure}{listing}")
    if faults:
        print(f"{name}: leaving out{listing}")
    return set(faults)


def _faults(examples: Iterable[Example], name: str, workers: int) -> dict[str, str]:
    """By locator."""

    def fault(source: ClipSource) -> str | None:
        try:
            load_ends(source)
        except InputError as error:
            return str(error)
        return None

    sources = {example.source.locator: example.source for example in examples}
    found = in_threads(fault, list(sources.values()), f"Checking {name}", workers)
    return {locator: text for locator, text in zip(sources, found, strict=True) if text}
