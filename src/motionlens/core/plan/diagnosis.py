"""Planning the diagnosis's tables and figures: the models in each, and what it needs of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from motionlens.core.diagnosis import Edges
from motionlens.core.flow import flow_notes
from motionlens.core.modirect import DOMAINS, OOD, SOURCE
from motionlens.core.plan.data import Absent, DataPlan
from motionlens.core.plan.studies import Method, StudyPlan
from motionlens.core.stages import Report
from motionlens.core.stages.diagnosis import Diagnosed, Subject


class Need(NamedTuple):
    study: str
    of: str  # a key of DiagnosisPlan's groups
    domains: Sequence[str] = DOMAINS


_ENDS = (SOURCE, "C-Real")
_STEERING = [Need("steering", "plainly tuned", OOD), Need("concepts", "plainly tuned")]
_CONCEPTS = [Need("concepts", "all")]
_FIRST_GAP = Need("readout", "untuned", [SOURCE])
_NEEDS = {
    "table8": [],
    "table10": [Need("scaffolds", "untuned", [SOURCE, "SSv2"])],
    **{f"table{x}": [Need("perception", "untuned", _ENDS)] for x in (11, 12, 13, 14)},
    **{f"table{x}": [Need("perception", "untuned")] for x in (15, 16, 29, 30, 31)},
    "table17": [Need("perception", "untuned", ["C-Real"])],
    "table18": [_FIRST_GAP, Need("formats", "untuned", [SOURCE])],
    "table19": [Need("readout", "table19", [SOURCE])],
    "table20": [Need("readout", "tuned")],
    **{f"table{x}": _CONCEPTS for x in (21, 22, 23, 25)},
    "table24": [*_CONCEPTS, Need("readout", "all")],
    "table26": [Need("concepts", "backbones, plainly tuned")],
    "table27": _STEERING,
    "table28": _STEERING,
    "table44": [Need("transfer", "all")],
    "table45": [Need("concepts", "tuned")],
    "figure2": [_FIRST_GAP, Need("visual", "untuned", [SOURCE])],
    "figure3": [Need("readout", "table19", [SOURCE])],
    "figure4": [_FIRST_GAP, Need("readout", "plainly tuned", [SOURCE])],
    "figure5": [*_CONCEPTS, Need("readout", "tuned")],
    "figure6": [],
    "figure9": [Need("concepts", "backbones, plainly tuned")],
    "figure10": [Need("perception", "untuned")],
    "figure11": [Need("concepts", "backbones, tuned")],
    "claims": [
        *(Need(study, "untuned", [SOURCE]) for study in ("visual", "perception", "formats")),
        *(Need(study, "tuned") for study in ("readout", "concepts", "transfer")),
        *(_FIRST_GAP, Need("scaffolds", "untuned", [SOURCE]), *_STEERING),
    ],
}
_COMPARING = ("table45", "claims")  # two tunings
DIAGNOSIS = (*_NEEDS, "figure1", "figure8", "figure15", "figure16", "figure17")


class DiagnosisPlan:
    def __init__(self, data: DataPlan, studies: StudyPlan) -> None:
        self._data, self._studies, self._settings = data, studies, data.settings
        settings, diagnosis = data.settings, data.settings.diagnosis
        tunings = diagnosis.experiments
        if tunings is None:  # the claims are on the paper's methods, and not on ours
            tunings = tuple(x for x in settings.experiments if not settings.reads_flow(x))[:2]
        backbones = dict.fromkeys([settings.model, *diagnosis.backbones])
        tuned = [Method(settings.model, tuning) for tuning in tunings]
        self._groups = {
            "untuned": [Method(settings.model)],
            "plainly tuned": tuned[:1],
            "tuned": tuned,
            "all": [Method(settings.model), *tuned],
            "backbones, plainly tuned": [Method(x, y) for x in backbones for y in tunings[:1]],
            "backbones, tuned": [Method(x, y) for x in backbones for y in tunings],
            "table19": [
                Method(settings.key_of(key), key if key in settings.tunings else None)
                for key in settings.tables.get("table19", [settings.model])
            ],
        }
        self._plain = tunings[0] if tunings else None

    def reports(self, published: Mapping[str, dict[str, dict[str, float]]]) -> list[Report]:
        settings = self._settings
        clips = {x: self._studies.scaffolded(SOURCE, x).output for x in get_args(Edges)}
        reports = [Report(name="figure8", scale=settings.scale, examples=clips)]
        reports += [
            Report(name=f"figure{x}", scale=settings.scale, examples={"plain": clips["plain"]})
            for x in (15, 16, 17)
        ]
        claims = {key: claim for key, claim in settings.claims.items() if claim}
        for name, needs in _NEEDS.items():
            wanted = 2 if name in _COMPARING else any(not self._groups[x.of] for x in needs)
            have = len(self._groups["tuned"])
            lack = f"It needs {wanted:d} of diagnosis.experiments, which has {have}."
            diagnosed = Diagnosed(
                subjects=self._subjects(needs),
                notes=(lack,) if have < wanted else (),
                published=published.get(name, {}),
                probe=settings.diagnosis.probe,
                held_out=settings.diagnosis.held_out,
                claims=claims if name == "claims" else {},
            )
            reports.append(Report(name=name, scale=settings.scale, diagnosed=diagnosed))
        return list(map(self._data.add, reports))

    def _subjects(self, needs: Sequence[Need]) -> tuple[Subject, ...]:
        wanted: dict[Method, list[Need]] = defaultdict(list)
        for need in needs:
            for method in self._groups[need.of]:
                wanted[method].append(need)
        return tuple(self._subject(method, own) for method, own in wanted.items())

    def _subject(self, method: Method, needs: Sequence[Need]) -> Subject:
        settings, model = self._settings, self._settings.models[method.model]
        files: dict[str, list[tuple[str, Path]]] = defaultdict(list)  # by the kind of their stage
        absent = []
        for need in needs:
            for domain in [""] if need.study in ("concepts", "transfer") else need.domains:
                try:
                    for file in self._files(need.study, method, domain):
                        files[self._data.stages[file.parent].kind].append((domain, file))
                except Absent as reason:
                    absent.append((domain, str(reason)))
        tuning = method.experiment and settings.tunings[method.experiment].name
        return Subject(
            label=settings.label(method.experiment or method.model, model.name),
            published_as=settings.label(
                method.experiment or method.model, model.published_as or model.name
            ),
            backbone=model.name,
            experiment=tuning,
            is_plain=method.experiment is not None and method.experiment == self._plain,
            reads_flow=settings.reads_flow(method.experiment or method.model),
            measures=tuple(dict.fromkeys(file for _, file in files["measures"])),
            records=tuple(files["records"]),
            steered=dict(files["steering"]),
            absent=dict(absent),
        )

    def _files(self, study: str, method: Method, domain: str) -> list[Path]:
        settings, studies = self._settings, self._studies
        if settings.rows and (method.experiment or method.model) not in settings.rows:
            raise Absent("it is not among the selected rows")
        if settings.columns and domain and domain not in settings.columns:
            raise Absent("that is not among the selected columns")
        match study:
            case "concepts" | "transfer":
                return [studies.analysis(study, method, DOMAINS)]
            case "readout" | "visual" | "perception":
                return [studies.analysis(study, method, [domain])]
            case "formats":
                return [studies.analysis("readout", method, [domain], form="formats")]
            case "steering":
                return [
                    studies.steering(method, domain, studies.analysis("concepts", method, DOMAINS))
                ]
        return [studies.scaffold_records(domain, edges) for edges in get_args(Edges)]


def explain_gaps(diagnosed: Diagnosed) -> list[str]:
    lines = [*diagnosed.notes, *flow_notes(x.label for x in diagnosed.subjects if x.reads_flow)]
    for subject in diagnosed.subjects:
        by_reason = defaultdict(list)
        for domain, reason in subject.absent.items():
            by_reason[reason].append(domain)
        for reason, domains in by_reason.items():
            partly = (subject.measures or subject.records) and all(domains)
            where = f" in {', '.join(domains)}" if partly else ""
            lines.append(f"{subject.label} is empty{where}: {reason}.")
    return lines
