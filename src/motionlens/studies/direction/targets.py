"""The tables and figures of arXiv 2605.22823 on accuracy and data, and ours on flow injection."""

from motionlens.report.targets import FIGURE, Study
from motionlens.studies.direction.plan import DirectionPlan as Plan
from motionlens.studies.direction.settings import ABLATIONS

study = Study(__package__, Plan)
SAMPLES = {"suffixes": (*FIGURE, ".mp4"), "group": "all"}

study.table("blindness", Plan.blindness, "tables:blindness", chart="charts:first_look", group="all")
study.table("flow", Plan.flow, "tables:flow", group="all")
study.table("table1", Plan.direction, "tables:table1", chart="charts:bar_chart", group="all")
study.table("controls", Plan.controls, "tables:controls", chart="charts:bar_chart", group="all")
study.table("retention", Plan.retention, "retention:retention", group="all")
study.table("reproduction", Plan.reproduction, "reproduction:reproduction")
study.table("table4", Plan.averages, "tables:table4")
study.table("table5", Plan.model_sources, "settings_tables:table5")
study.table("table6", Plan.hyperparameters, "settings_tables:table6")
study.table("table7", Plan.full_mix, "composition:table7", group="all")
for name in ABLATIONS:
    study.table(name, Plan.ablation, "tables:ablation")
study.table("table41", Plan.backbones, "tables:ablation")
study.table("table42", Plan.direction, "tables:table42")
study.table("table43", Plan.general, "tables:table43")

caption = "A clip and its reversal, with the model's replies before and after flow injection."
study.figure("demo", Plan.demo, "demo:demo", caption, suffixes=(".gif",), group="all")
caption = "Each model's replies on a clip and its reversal, beside its accuracy."
study.figure("figure1", Plan.untuned_models, "charts:figure1", caption, group="diagnosis")
caption = "A sample of each motion in MoDirect-Inst."
study.figure("figure12", Plan.full_mix, "samples:figure12", caption, **SAMPLES)
caption = "A sample of each domain of MoDirect-SynBench."
study.figure("figure13", Plan.synbench, "samples:figure13", caption, **SAMPLES)
caption = "A sample of each benchmark of real footage."
study.figure("figure14", Plan.real_clips, "real_clips:figure14", caption)
for name in "figure18", "figure19", "figure20":
    caption = "A clip, and each model's description of it."
    study.figure(name, Plan.descriptions, "real_clips:descriptions", caption)
