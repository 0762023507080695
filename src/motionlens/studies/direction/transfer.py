"""The table of transfer: how far a direction that is learned on P-Syn carries to other domains."""

from dataclasses import replace

import pandas as pd

from motionlens.core.modirect import DOMAINS, SOURCE
from motionlens.evaluation.statistics import Estimate, with_seeds
from motionlens.report.accuracy import table_of, task
from motionlens.report.stage import Report
from motionlens.report.table import Table

OUT_OF_DOMAIN = "Out of domain"
_GAIN = {"gain": "Gain", "gain_low": "Gain, low", "gain_high": "Gain, high"}


def transfer(report: Report) -> Table:
    """Tabulate the accuracy by word in each domain, and each row's gain out of domain."""
    strata = {name: task(name, "direction_word") for name in report.columns}
    columns = {name: [stratum] for name, stratum in strata.items()}
    if strata.keys() == set(DOMAINS):
        columns[OUT_OF_DOMAIN] = [stratum for name, stratum in strata.items() if name != SOURCE]
    table = table_of(report, "Direction by word, in and out of domain", columns)
    long = _covering_seeds(table.long)
    gains = long[long["column"] == OUT_OF_DOMAIN].set_index("method")[list(_GAIN)]
    wide = table.wide.join(gains.astype(float).rename(columns=_GAIN), on="method")
    notes = [
        f"{OUT_OF_DOMAIN} is the mean of the domains other than {SOURCE}. Gain is a row's lead "
        "there over its parent, with its 95% interval. The interval covers the scenes, and also "
        "the training seeds if the row has several.",
        *(f"The parent of {row.label} is {row.parent}." for row in report.rows if row.parent),
    ]
    return replace(table, wide=wide, long=long, notes=(*notes, *table.notes))


def _covering_seeds(long: pd.DataFrame) -> pd.DataFrame:
    """Widen the interval of each gain that was measured under several seeds, and test it anew."""
    long = long.astype(dict.fromkeys(_GAIN, float))
    for at, cell in long.dropna(subset=["gain", "gain_spread"]).iterrows():
        over_scenes = Estimate(*cell[list(_GAIN)])
        gain, p_value = with_seeds(over_scenes, cell["scenes"], cell["gain_spread"], cell["seeds"])
        long.loc[at, [*_GAIN, "p_value"]] = [*(round(x, 2) for x in gain), round(p_value, 4)]
    return long
