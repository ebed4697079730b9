"""What a report may be given beside the table of runs."""

from typing import NamedTuple

import pandas as pd


class Details(NamedTuple):
    """Further tables of a results folder, which are empty where it has none."""

    rounds: pd.DataFrame = pd.DataFrame()
