"""Reports what ml_dtypes makes of the float32 values on standard input, in each dtype that is named."""

import sys

import ml_dtypes
import numpy as np
from report import report

values = np.frombuffer(sys.stdin.buffer.read(), "float32")
for name in sys.argv[1:]:
    report(name, name, values.shape, values.astype(getattr(ml_dtypes, name)).tobytes())
