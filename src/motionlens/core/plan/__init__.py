"""From Settings to stages. Planning touches no model and no data, so a dry run plans every job."""

from motionlens.core.plan.diagnosis import DIAGNOSIS
from motionlens.core.plan.reports import DEFAULT_REPORTS, Plan

__all__ = ["DEFAULT_REPORTS", "DIAGNOSIS", "Plan"]
