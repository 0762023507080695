"""The combined experiment's table."""

from motionlens.report.targets import Study
from motionlens.studies.combined.plan import CombinedPlan

study = Study(__package__, CombinedPlan)

study.table("combined", CombinedPlan.table, "tables:combined")
