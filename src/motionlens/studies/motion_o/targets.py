"""Motion-o's tables and figures, in results/motion_o."""

from motionlens.report.targets import Study
from motionlens.studies.motion_o.plan import MotionOPlan as Plan

study = Study(__package__, Plan, "Motion-o", "motion_o", {"group": "motion_o"})

study.table("table1", Plan.vstar, "tables:table1")
study.table("table2", Plan.benchmarks, "tables:table2")
study.table("table3", Plan.ablations, "tables:table3")
study.table("tableS4", Plan.tags, "tables:table_s4")
study.table("tableS5", Plan.zero_shot, "tables:table_s5")
study.table("tableS6", Plan.frames, "tables:table_s6")
study.table("tokens", Plan.tokens, "tables:tokens")
study.table("data", Plan.every_mix, "data_tables:reach")
study.table("overlap", Plan.overlap, "data_tables:overlap")
study.table("synthetic", Plan.stories, "synthetic:synthetic")

caption = "How often each direction, speed and scale is the true tag."
study.figure("figureS5", Plan.first_mix, "data_tables:figure_s5", caption)
study.figure("rewards", Plan.stories, "curves:rewards", "GSPO's reward on stories as it trains.")
caption = "A trace of a held-out story, on its frames."
study.figure("trace", Plan.stories, "qualitative:traces", caption)
for name, caption in {
    "figure1": "Reasoning with nothing to check, beside a chain of evidence.",
    "figure2": "A trace of snapshots alone, beside one whose tag states the motion.",
    "figure3": "Motion-o's training, from SFT to GSPO's rewards.",
}.items():
    study.figure(name, Plan.report, f"diagrams:{name}", caption)
for name, caption in {
    "figure4": "The model's traces of an object at rest, and of objects that move.",
    "figureS8": "A trace that rightly tags an object as still.",
    "figureS9": "A trace of an object that turns back.",
    "figureS10": "A trace with the right directions and misplaced boxes.",
}.items():
    study.figure(name, Plan.traces, "qualitative:traces", caption)
