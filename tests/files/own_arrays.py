"""Gives `tensorloupe` this process's own arrays, and reports its answers beside the libraries' own."""

import json
import resource

import numpy as np
import tensorloupe
import torch

values = np.random.default_rng(5).normal(size=(6, 50)).astype("f4")
records = np.zeros(50, [("id", "u1"), ("x", "f8")])
records["x"] = values[0]
frozen = values.copy()
frozen.flags.writeable = False
tensor = torch.from_numpy(values)

CASES = {
    "plain": values,
    "strided": values.T[::-3, 1:],
    "swapped": values.astype(">f8"),
    "field": records["x"],
    "read-only": frozen,
    "broadcast": np.broadcast_to(values[0], (3, 50)),
    "scalar": np.float16(2.5),
    "bool": values > 0,
    "torch": tensor[1:, 2::2].T,
    "bfloat16": tensor.bfloat16(),
    "gradient": tensor.clone().requires_grad_(),
    "negated": torch.complex(tensor, tensor).conj().imag,
}
for name, case in CASES.items():
    exact = case.detach().resolve_neg().double().numpy() if torch.is_tensor(case) else np.array(case, "f8")
    found = tensorloupe.stats(case)
    different = tensorloupe.diff(case, exact + 1, rtol=0, atol=0)["close"]
    same = tensorloupe.diff(case, exact, rtol=0, atol=0)["close"]
    answers = [found["shape"], float(found["max"]), round(found["sum"], 6), same, different]
    print(json.dumps([name, answers, [exact.shape, exact.max(), round(exact.sum(), 6), True, False]]))

REFUSED = {
    "objects": np.array([None]),
    "dates": np.array(["2020-01-01"], "M8[D]"),
    "long doubles": np.ones(2, "g"),
    "masked": np.ma.array([1.0], mask=[True]),
    "list": [1.0],
    "sparse": tensor.to_sparse(),
    "meta": tensor.to("meta"),
}
for name, case in REFUSED.items():
    try:
        said = tensorloupe.stats(case)
    except tensorloupe.Error as error:
        said = "; " in str(error)
    print(json.dumps([name, said, True]))

large = np.ones(1 << 26, "f4")
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
sums = [tensorloupe.stats(case)["sum"] for case in (large, torch.from_numpy(large))]
grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024
print(json.dumps(["no copy", [sums, grown < large.nbytes / 4], [[large.size] * 2, True]]))
