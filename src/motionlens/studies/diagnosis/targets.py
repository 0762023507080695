"""The diagnosis's tables and figures, each with the analyses that it needs."""

from functools import partial

from motionlens.core.modirect import OOD, SOURCE
from motionlens.report.targets import Study
from motionlens.studies.diagnosis.plan import DiagnosisPlan, Need
from motionlens.studies.diagnosis.report import DiagnosisReport

study = Study(__package__, DiagnosisPlan, defaults={"group": "diagnosis"})

_TABLE_CAPTIONS = {
    "table8": "The protocol of the linear probes.",
    "table10": "Accuracy on direction under visual and text prompts.",
    "table11": "How well the object's position can be read from the pooled visual features.",
    "table12": "How well a probe reads the direction from the vision encoder.",
    "table13": "How well a probe reads the object's identity from the vision encoder.",
    "table14": "Probes of the difference between frames, before and after the projector.",
    "table15": "How strongly the encoder's features encode the direction in each domain.",
    "table16": "The object's position, read from the encoder's principal components.",
    "table17": "The object's position on C-Real, without some of the encoder's dimensions.",
    "table18": "The binding gap on P-Syn, for each format of the answer.",
    "table19": "The binding gap on P-Syn, for each model.",
    "table20": "The binding gap after tuning.",
    "table21": "The magnitudes of the concept vectors.",
    "table22": "The absolute cosines between the direction's concept vectors and the controls'.",
    "table23": "The cosines between the concept vectors of opposite directions.",
    "table24": "The axis classifier and the concept vectors, compared with a probe.",
    "table25": "The cosines between the concept vectors of different domains.",
    "table26": "How well the domains' concept vectors align after tuning, by backbone.",
    "table27": "Accuracy when the model is steered with concept vectors, and with controls.",
    "table28": "Accuracy when the model is steered at each of several layers.",
    "table29": "Probes of direction and identity after the projector.",
    "table30": "The direction, read after the projector from frames that lie further apart.",
    "table31": "The direction, read after the projector from deltas with time reversed.",
    "table44": "How well a probe that is fitted on P-Syn's deltas does on the other domains.",
    "table45": "The magnitudes of the direction's concept vectors, after each tuning.",
    "claims": "Whether each of the first paper's main claims holds, fails or is undecided.",
}


def table(name: str, module: str, *needs: Need) -> None:
    """Declare a table, which the function of its name builds from Findings."""
    plan = partial(DiagnosisPlan.findings, needs=needs)
    study.table(
        name, plan, f"{module}:{name}", caption=_TABLE_CAPTIONS[name], stage=DiagnosisReport
    )


def figure(name: str, module: str, caption: str, *needs: Need) -> None:
    plan = partial(DiagnosisPlan.findings, needs=needs)
    study.figure(name, plan, f"{module}:{name}", caption, stage=DiagnosisReport)


GAP = Need("readout", "untuned", [SOURCE])
CONCEPTS = Need("concepts", "all")
PERCEPTION = Need("perception", "untuned")
STEERING = Need("steering", "plainly tuned", OOD), Need("concepts", "plainly tuned")

table("table8", "gap_tables")
table("table10", "gap_tables", Need("scaffolds", "untuned", [SOURCE, "SSv2"]))
for number in 11, 12, 13, 14:
    table(f"table{number}", "perception_tables", Need("perception", "untuned", [SOURCE, "C-Real"]))
for number in 15, 16, 29, 30, 31:
    table(f"table{number}", "perception_tables", PERCEPTION)
table("table17", "perception_tables", Need("perception", "untuned", ["C-Real"]))
table("table18", "gap_tables", GAP, Need("formats", "untuned", [SOURCE]))
table("table19", "gap_tables", Need("readout", "table19", [SOURCE]))
table("table20", "gap_tables", Need("readout", "tuned"))
for number in 21, 22, 23, 25:
    table(f"table{number}", "concept_tables", CONCEPTS)
table("table24", "concept_tables", CONCEPTS, Need("readout", "all"))
table("table26", "concept_tables", Need("concepts", "backbones, plainly tuned"))
table("table27", "concept_tables", *STEERING)
table("table28", "concept_tables", *STEERING)
table("table44", "perception_tables", Need("transfer", "all"))
table("table45", "concept_tables", Need("concepts", "tuned"))
table(
    "claims",
    "claims",
    *(Need(x, "untuned", [SOURCE]) for x in ("visual", "perception", "formats")),
    *(Need(x, "tuned") for x in ("readout", "concepts", "transfer")),
    *(GAP, Need("scaffolds", "untuned", [SOURCE]), *STEERING),
)

caption = "Direction by probe at each stage of the untuned model, with its lens and answer."
figure(
    "figure2",
    "gap_figures",
    caption,
    GAP,
    *(Need(x, "untuned", [SOURCE]) for x in ("visual", "perception")),
)
caption = "For each model, a probe of the last readout beside its answer: the binding gap."
figure("figure3", "gap_figures", caption, Need("readout", "table19", [SOURCE]))
caption = "Probe and logit lens at each layer, before and after plain tuning."
figure("figure4", "gap_figures", caption, GAP, Need("readout", "plainly tuned", [SOURCE]))
caption = "The binding gap in each domain, and its concept vectors' alignment and magnitude."
figure("figure5", "concept_figures", caption, CONCEPTS, Need("readout", "tuned"))
caption = "DeltaDirect: a head predicts each step's direction from the visual tokens' change."
figure("figure6", "diagram", caption)
caption = "The concept vectors' magnitude out of domain over that in domain, by layer."
figure("figure9", "concept_figures", caption, Need("concepts", "backbones, plainly tuned"))
caption = "How well direction and identity can be read from each way of combining the frames."
figure("figure10", "concept_figures", caption, PERCEPTION)
caption = "The concept vectors' magnitude after plain tuning and after DeltaDirect."
figure("figure11", "concept_figures", caption, Need("concepts", "backbones, tuned"))
caption = "A frame as it is, with coloured edges, and with lettered edges."
study.figure("figure8", DiagnosisPlan.edges, "prompt_figures:figure8", caption)
for name, caption in {
    "figure15": "The default prompt.",
    "figure16": "The prompt that has the model compare the first frame with the last.",
    "figure17": "The prompt that has the model place the object on a grid.",
}.items():
    study.figure(name, DiagnosisPlan.prompts, "prompt_figures:text_prompt", caption)
