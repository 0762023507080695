"""The settings of the profile."""

from typing import Self

from pydantic import model_validator

from motionlens.core.section import Section, refuse, require
from motionlens.kinds import kinds
from motionlens.settings.shared import Settings


class Profile(Section):
    rows: tuple[str, ...] | None = None  # None is `model`, flow alone, and all that learns kinds
    kinds: tuple[str, ...] = ()  # empty is all


class ProfileSettings(Settings):
    profile: Profile = Profile()

    @model_validator(mode="after")
    def _profile_resolves(self) -> Self:
        for row in self.profile.rows or ():
            require(
                row,
                [*self.models, *self.baselines, *self.experiments, *self.variants],
                "profile",
                "rows",
            )
            if row in self.models and row not in self.askable_models:
                refuse("profile", "rows", cause=f"{row} must run here or on a server")
        for name in self.profile.kinds:
            require(name, kinds(), "profile", "kinds")
        for key, tuning in self.tunings.items():
            for name in tuning.kinds.only if tuning.kinds else ():
                section = "experiments" if key in self.experiments else "variants"
                require(name, kinds(), section, key, "kinds", "only")
        return self
