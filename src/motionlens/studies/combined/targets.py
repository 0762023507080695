"""The combined experiment's table."""

from motionlens.report.targets import Study
from motionlens.studies.combined.plan import CombinedPlan

study = Study(__package__, CombinedPlan)

caption = "DeltaDirect's motion loss and flow injection, each with and without Motion-o's tags."
study.table("combined", CombinedPlan.table, "tables:combined", caption=caption)
