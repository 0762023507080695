"""Planning the census of instruction data."""

from motionlens.core.plan.data import DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.stages import Report


def census_reports(data: DataPlan, models: ModelPlan) -> list[Report]:
    return []
