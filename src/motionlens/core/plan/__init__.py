"""From Settings to stages. Planning touches no model and no data, so a dry run plans every job."""

from motionlens.core.plan.reports import Plan

__all__ = ["Plan"]
