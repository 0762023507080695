"""Table 5: where each model comes from."""

import pandas as pd

from motionlens.core.stages import Report
from motionlens.report.table import Table


def table5(report: Report) -> Table:
    table = pd.DataFrame(report.sources.items(), columns=["Model", "Source"])
    caption = f"Table 5. The models of the {report.scale} scale."
    return Table(caption, table, table.assign(scale=report.scale))
