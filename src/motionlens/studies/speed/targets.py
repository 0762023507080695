"""The speed benchmark's plan and table."""

from motionlens.planning.planner import StudyPlan
from motionlens.report.stage import Report
from motionlens.report.targets import Study
from motionlens.studies.speed.settings import SpeedSettings
from motionlens.studies.speed.stages import MeasureSpeed


class SpeedPlan(StudyPlan[SpeedSettings]):
    def table(self, name: str) -> Report:
        key, work = self.settings.model, {"clips": self.settings.clips, **dict(self.settings.speed)}
        if size := self.settings.speed.random:
            stage = MeasureSpeed(name=f"random-{size}", model=None, **work)
        else:
            model, frame_size = self.models.fetched(key), self.settings.models[key].frame_size
            stage = MeasureSpeed(name=key, model=model, frame_size=frame_size, **work)
        return self.report(name, noted={"laps": self.stages.add(stage).output})


study = Study(__package__, SpeedPlan)

caption = "The time of each of our fast paths, beside plain code that gives the same results."
study.table("speed", SpeedPlan.table, "tables:speed", caption=caption)
