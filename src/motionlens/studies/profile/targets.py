"""The profile's plan and tables."""

from functools import partial
from typing import cast

from motionlens.kinds import columns_on
from motionlens.report.stage import Report
from motionlens.report.targets import Study
from motionlens.studies.direction.plan import DirectionPlan
from motionlens.studies.profile.settings import ProfileSettings


class ProfilePlan(DirectionPlan):
    def profile(self, name: str, ground: str) -> Report:
        settings = cast(ProfileSettings, self.settings)
        repairs = [key for key, tuning in settings.tunings.items() if tuning.kinds]
        rows = settings.profile.rows or [settings.model, "flow_alone", *repairs]
        methods = [x for x in rows if x in settings.methods and x in (settings.rows or rows)]
        return self.answers(name, methods, columns_on(ground, settings.profile.kinds))


study = Study(__package__, ProfilePlan)
_LOOKS = {"photos": "cut-outs on photos", "plain": "shapes on plain backgrounds"}

for name, ground in {"profile": "photos", "profile_plain": "plain"}.items():
    plan = partial(ProfilePlan.profile, ground=ground)
    caption = f"Accuracy on each kind of motion, as {_LOOKS[ground]}."
    study.table(name, plan, "tables:profile", chart="..direction.charts:bar_chart", caption=caption)
