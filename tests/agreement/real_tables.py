"""Real tables that come with statsmodels. To remake reference.csv, from this folder:

python real_tables.py FOLDER && Rscript reference.R FOLDER > reference.csv
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from statsmodels import datasets


@cache
def tables():
    def load(name):
        return getattr(datasets, name).load_pandas().data

    star, fair = load("star98"), load("fair")[::4]
    return {
        "engel": load("engel").assign(log_income=lambda table: np.log(table.income)),
        "macro": load("macrodata"),
        "star": star.assign(share=star.NABOVE / (star.NABOVE + star.NBELOW)),
        "anes": load("anes96").astype({"PID": int, "income": int}),
        "fair": fair.assign(
            side=np.where(fair.affairs == 0, "left", "none"),
            count=np.round(fair.affairs * fair.yrs_married),
        ),
        "rand": load("randhie")[::10],
        "heart": load("heart").assign(alive=lambda table: table.censors == 0),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
