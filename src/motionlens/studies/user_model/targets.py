"""What the commands write. They plan these themselves, so the workflow has no rules for them."""

from motionlens.report.targets import Study
from motionlens.studies.diagnosis.report import DiagnosisReport
from motionlens.studies.user_model import stages  # noqa: F401 (so that their kinds are known)

study = Study(__package__, plan=None)

study.table("evaluation", None, "tables:evaluation")
study.table("evaluation_profile", None, "..profile.tables:profile")
study.table("repair", None, "tables:repair")
caption = "Where a model loses the direction."
study.figure("verdict", None, "page:page", caption, suffixes=(".html",), stage=DiagnosisReport)
