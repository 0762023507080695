"""The tables and figures of arXiv 2605.22823 on accuracy and data, and ours on flow injection."""

from motionlens.report.targets import FIGURE, Study
from motionlens.studies.direction.plan import DirectionPlan as Plan
from motionlens.studies.direction.settings import ABLATIONS

study = Study(__package__, Plan)
DEFAULT = ("all",)
WITH_VIDEO = (*FIGURE, ".mp4")

study.table(
    "blindness", Plan.blindness, "tables:blindness", chart="charts:first_look", groups=DEFAULT
)
study.table("flow", Plan.flow, "tables:flow", groups=DEFAULT)
study.table("table1", Plan.direction, "tables:table1", chart="charts:bar_chart", groups=DEFAULT)
study.table("controls", Plan.controls, "tables:controls", chart="charts:bar_chart", groups=DEFAULT)
study.table("retention", Plan.retention, "retention:retention", groups=DEFAULT)
study.table("table4", Plan.averages, "tables:table4")
study.table("table5", Plan.model_sources, "settings_tables:table5")
study.table("table6", Plan.hyperparameters, "settings_tables:table6")
study.table("table7", Plan.full_mix, "composition:table7", groups=DEFAULT)
for name in ABLATIONS:
    study.table(name, Plan.ablation, "tables:ablation")
study.table("table41", Plan.backbones, "tables:ablation")
study.table("table42", Plan.direction, "tables:table42")
study.table("table43", Plan.general, "tables:table43")

study.figure(
    "demo",
    Plan.demo,
    "demo:demo",
    "A clip and its reversal, with the model's replies before and after flow injection.",
    suffixes=(".gif",),
    groups=DEFAULT,
)
study.figure(
    "figure1",
    Plan.untuned_models,
    "charts:figure1",
    "A clip with each model's replies, and their accuracy on colour and on direction.",
    groups=("diagnosis",),
)
study.figure(
    "figure12",
    Plan.full_mix,
    "samples:figure12",
    "A sample of each motion in MoDirect-Inst.",
    suffixes=WITH_VIDEO,
    groups=DEFAULT,
)
study.figure(
    "figure13",
    Plan.synbench,
    "samples:figure13",
    "A sample of each domain of MoDirect-SynBench.",
    suffixes=WITH_VIDEO,
    groups=DEFAULT,
)
study.figure(
    "figure14",
    Plan.real_clips,
    "real_clips:figure14",
    "A sample of each benchmark of real footage.",
)
for name in "figure18", "figure19", "figure20":
    study.figure(
        name,
        Plan.descriptions,
        "real_clips:descriptions",
        "A clip, and each model's description of it.",
    )
