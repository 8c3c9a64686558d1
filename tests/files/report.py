"""How the scripts here say what a file holds: in the lines of tests/programs/oracle.h."""

import json


def report(expression, dtype, shape, data):
    print(json.dumps({"expression": expression, "dtype": dtype, "shape": list(shape), "hex": data.hex()}))
