"""The census's table and figure, and the sample that users label."""

from motionlens.report.targets import Study
from motionlens.studies.census.plan import CensusPlan
from motionlens.studies.census.stages import CensusReport

study = Study(__package__, CensusPlan, defaults={"stage": CensusReport})

caption = "How many question-answer pairs in instruction data need the direction of a motion."
study.table("table9", CensusPlan.table, "tables:table9", caption=caption)
caption = "The judge's labels of the instruction data, against those of a label file."
study.figure("figure7", CensusPlan.figure, "tables:figure7", caption)
caption = "A sample of the pairs that hold a keyword, for you to label for Figure 7."
study.figure("census_sample", CensusPlan.sample, "tables:sample", caption, suffixes=(".csv",))
