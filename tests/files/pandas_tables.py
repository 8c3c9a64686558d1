"""Writes tables with pandas. NAME.npy has the numbers of NAME.csv."""

import itertools

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
choices = itertools.product([1, 3], [True, False], [True, False], [",", "\t", ";"], range(3))
for number, (columns, has_index, has_names, separator, gaps) in enumerate(choices):
    values = random.integers(-9, 9, (6, columns)) / 2
    values[0] = 1
    if gaps:
        values[random.integers(1, 6), random.integers(columns)] = np.nan
    if gaps == 2 and columns > 1:
        values[:, 1:] = np.nan
        values[:, 0] = 1
    table = pd.DataFrame(values, columns=list("abc"[:columns]) if has_names else None)
    has_commas = separator == ";" and (has_index or columns > 1)  # A lone column of them is ambiguous.
    table.to_csv(f"{number}.csv", index=has_index, sep=separator, decimal="," if has_commas else ".")
    np.save(f"{number}.npy", values.squeeze())
