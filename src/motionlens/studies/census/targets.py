"""The census's table and figure, and the sample that users label."""

from motionlens.report.targets import Study
from motionlens.studies.census.plan import CensusPlan
from motionlens.studies.census.stages import CensusReport

study = Study(__package__, CensusPlan, defaults={"stage": CensusReport})

study.table("table9", CensusPlan.table, "tables:table9")
study.figure(
    "figure7",
    CensusPlan.figure,
    "tables:figure7",
    "The judge's labels of the instruction data, against those of a label file.",
)
study.figure(
    "census_sample", CensusPlan.sample, "tables:sample", "Pairs to label.", suffixes=(".csv",)
)
