"""Prints the seconds that NumPy, PyTorch or SciPy takes over values that its own process holds."""

import statistics
import sys
import time

import numpy as np


def timed(work, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(library):
    values = np.random.default_rng(1).standard_normal(1 << 26, "float32")
    if library == "SciPy":
        import scipy.stats

        return timed(lambda: scipy.stats.mode(values, keepdims=False), 1)
    values, module, norm = np.tile(values, 4), np, np.linalg.norm
    if library == "PyTorch":
        import torch

        values, module, norm = torch.from_numpy(values), torch, torch.linalg.vector_norm

    def measures():
        counts = [module.count_nonzero(part) for part in (module.isnan(values), module.isinf(values), values)]
        return counts, values.argmin(), values.argmax(), values.mean(), values.std(), norm(values)

    return timed(measures, 3)


print(main(sys.argv[1]))
