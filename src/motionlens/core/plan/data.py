"""Planning the examples: generated ones, and those of public benchmarks."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from motionlens.core import stages
from motionlens.core.catalogue import BENCHMARKS, DATASETS, MOTION_O
from motionlens.core.columns import LOOKS, WORDINGS, source_of
from motionlens.core.errors import InputError
from motionlens.core.plan.naming import identified
from motionlens.core.settings import Settings
from motionlens.core.stages import Stage

S = TypeVar("S", bound=Stage)

ORDER_CONTROLS = "order_controls"

_OWN_COPIES = Path("data")


class Absent(InputError):
    """A declared absence, which empties a cell. The message says what would fill it."""


def gathered(wanted: Mapping[str, Callable[[], Path]]) -> tuple[dict[str, Path], dict[str, str]]:
    """Plan each. Return the files that can be had, and why the others cannot."""
    files, absent = {}, {}
    for name, plan in wanted.items():
        try:
            files[name] = plan()
        except Absent as reason:
            absent[name] = str(reason)
    return files, absent


class DataPlan:
    def __init__(self, settings: Settings, shares: "DataPlan | None" = None) -> None:
        """It adds its stages to those of `shares`, if that is given."""
        self.settings = settings
        self.stages: dict[Path, Stage] = shares.stages if shares else {}
        self._identified: dict[Path, Any] = shares._identified if shares else {}
        self._mixes: dict[str, Path] = {}  # checking a mix is slow, and every tuned cell names one
        self.given: dict[str, Path] = {}  # more examples, by name

    def add(self, stage: S) -> S:
        """Plan a stage. Use the one that is returned, whose name may be another."""
        if (asked := stage.folder) not in self._identified:
            self._identified[asked] = found = identified(stage)
            self.stages[asked if found is stage else found.folder] = found
        return cast(S, self._identified[asked])

    def inst(self, mix: str) -> Path:
        if mix not in self._mixes:
            settings = self.settings
            stage = stages.MakeInst(
                name=mix, mix=settings.mixes[mix], clips=settings.clips, seed=settings.seed
            )
            self._mixes[mix] = self.add(stage).output
        return self._mixes[mix]

    def examples(self, name: str) -> Path:
        """`name` is a column, a figure of descriptions, or another that is given or rephrased."""
        if name in self.given:
            return self.given[name]
        if source_of(name) != name:
            return self._rephrased(name)
        if name in MOTION_O:
            frames = self.settings.motion_o.frames
            return self._read(name, MOTION_O[name].dataset, frames.evaluation, pixels=frames.pixels)
        if name in BENCHMARKS:
            benchmark = BENCHMARKS[name]
            return self._read(name, benchmark.dataset, frames=benchmark.frames)
        if name in self.settings.descriptions:
            clip = self.settings.descriptions[name]
            if clip.video is None:
                raise Absent(f"name a file of {clip.dataset} in descriptions.{name}.video")
            return self._read(name, clip.dataset, clip=clip)
        bench = self.settings.synbench
        return self.synbench(name, bench.control_scenes if name == ORDER_CONTROLS else bench.scenes)

    def _rephrased(self, name: str) -> Path:
        bench = self.settings.synbench
        forms: dict[str, dict[str, Any]] = {
            WORDINGS: {"form": "wordings", "split": bench.split},
            LOOKS: {"form": "looks"},
        }
        how = forms.get(name, {"form": "descriptions", "scenes": bench.control_scenes})
        stage = stages.Rephrase(name=name, examples=self.examples(source_of(name)), **how)
        return self.add(stage).output

    def _read(self, name: str, dataset: str, frames: int | None = None, **more: Any) -> Path:
        stage = stages.ReadBenchmark(
            name=name,
            dataset=self.dataset(dataset),
            frames=frames or self.settings.clips.shown,
            decoder="pyav" if name == "Everyday" else self.settings.decoder,  # decord reads no GIF
            leave_out_bad_media=self.settings.leave_out_bad_media,
            **more,
        )
        return self.add(stage).output

    def dataset(self, key: str) -> Path:
        """The user's copy if there is one, or else a stage's."""
        dataset = DATASETS[key]
        if key in self.settings.datasets:
            return self.settings.datasets[key]
        if self.settings.stand_ins:
            return self.add(stages.FetchDataset(name=key, stand_in=True)).output
        for folder in _OWN_COPIES / key, dataset.installed and Path(dataset.installed):
            if folder and folder.is_dir() and any(folder.iterdir()):
                return folder
        cure = f"{dataset.by_hand}; put it in {_OWN_COPIES / key}, or set datasets.{key}"
        if not dataset.downloads:
            raise Absent(cure)
        stage = stages.FetchDataset(
            name=key, downloads=dataset.downloads, if_unreachable=dataset.by_hand and cure
        )
        return self.add(stage).output

    def synbench(self, name: str, scenes: int) -> Path:
        settings, bench, pictures = self.settings, self.settings.synbench, {}
        as_published = bench.pictures == "paper" and not settings.stand_ins
        if name.endswith("-Real"):
            places = as_published and not settings.photos.folder and self.dataset("places365")
            photos = stages.StorePhotos(
                name="photos", photos=settings.photos, dataset=places or None
            )
            pictures["photos"] = self.add(photos).output
        if name.startswith("C-"):
            coco = as_published and not settings.cutouts.annotations and self.dataset("coco")
            cutouts = stages.StoreCutouts(
                name="cutouts", cutouts=settings.cutouts, dataset=coco or None
            )
            pictures["cutouts"] = self.add(cutouts).output
        stage = stages.MakeSynBench(
            name=name,
            version=1 if name.endswith("-Real") else 2,  # 2 has uniform backgrounds
            scenes=scenes,
            split=bench.split,
            seed=bench.seed,
            clips=settings.clips,
            photos=pictures.get("photos"),
            cutouts=pictures.get("cutouts"),
        )
        return self.add(stage).output
