"""Compares output with what the manual shows."""

import math
import re

DECIMAL = r"-?\d+\.\d+"


def matches(shown, output, **tolerance):
    """A line of three dots stands for any lines.

    Where the program's numbers depend on its BLAS or its CPU, give the tolerances of math.isclose. They
    apply to the numbers with a decimal point, whose columns may then shift.
    """

    def pattern_of(line):
        if line == "...":
            return ".*"
        if not tolerance:
            return re.escape(line)
        texts = (" +".join(map(re.escape, re.split(" +", text))) for text in re.split(DECIMAL, line))
        return r"(-?\d+(?:\.\d+)?)".join(texts)

    found = re.fullmatch("\n".join(map(pattern_of, shown.split("\n"))), output, re.DOTALL)
    numbers = re.findall(DECIMAL, shown) if tolerance else []
    return found is not None and all(
        math.isclose(float(a), float(b), **tolerance) for a, b in zip(numbers, found.groups(), strict=True)
    )
