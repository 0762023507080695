"""Motion-o's tables and figures, in results/motion_o."""

from motionlens.report.targets import Study
from motionlens.studies.motion_o.plan import MotionOPlan as Plan

study = Study(__package__, Plan, "Motion-o", "motion_o", {"group": "motion_o"})

caption = "Scores on V-STaR."
study.table("table1", Plan.vstar, "tables:table1", caption=caption)
caption = "Scores on Video-MME, WorldSense, TVGBench, MVBench and MotionBench."
study.table("table2", Plan.benchmarks, "tables:table2", caption=caption)
caption = "Ablations with sparse tracks and with numeric tags, for the first tuned model."
study.table("table3", Plan.ablations, "tables:table3", caption=caption)
caption = "The accuracy of motion tags on STGR's held-out videos, exact and within one bin."
study.table("tableS4", Plan.tags, "tables:table_s4", caption=caption)
caption = "Motion tags by prompting alone, with no tuning."
study.table("tableS5", Plan.zero_shot, "tables:table_s5", caption=caption)
caption = "The prompts."
study.table("tableS6", Plan.frames, "tables:table_s6", caption=caption)
caption = "The length of the replies in tokens (appendix D)."
study.table("tokens", Plan.tokens, "tables:tokens", caption=caption)
caption = "STGR's mixes, and how many of their rows each reward can act on."
study.table("data", Plan.every_mix, "data_tables:reach", caption=caption)
caption = "The training videos that are also in a benchmark."
study.table("overlap", Plan.overlap, "data_tables:overlap", caption=caption)
caption = (
    "Tag accuracy, box IoU and each reward on held-out synthetic stories: untuned, after SFT, and "
    "after GSPO with each form of the grounding reward, with none, and with shuffled rewards."
)
study.table("synthetic", Plan.stories, "synthetic:synthetic", caption=caption)
caption = "Whether each of the paper's claims about GSPO holds on stories, fails or is undecided."
study.table("claims", Plan.claims, "claims:claims", caption=caption)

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
