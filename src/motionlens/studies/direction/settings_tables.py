"""Tables of settings: where each model comes from (5), and how one is fully tuned (6)."""

import pandas as pd

from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.studies.direction.listed_settings import FULL


def table5(report: Report) -> Table:
    table = pd.DataFrame(report.sources.items(), columns=["Model", "Source"])
    caption = f"Table 5. The models of the {report.scale} scale."
    return Table(caption, table, table.assign(scale=report.scale))


def table6(report: Report) -> Table:
    table = pd.DataFrame(report.sources.items(), columns=["Hyperparameter", "Value"])
    caption = f"Table 6. Full fine-tuning at {report.scale} scale."
    notes = () if report.sources else (f"It is empty: {FULL} is null in the settings.",)
    return Table(caption, table, table.assign(scale=report.scale), notes)
