"""Writes a model with a NaN in each place, other than an initialiser, where ONNX keeps numbers."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

bad = numpy_helper.from_array(np.float32([1, np.nan]))
nodes = [
    helper.make_node("Constant", [], ["listed"], value_floats=[1.0, np.nan]),
    helper.make_node("Constant", [], ["alone"], value_float=np.nan),
    helper.make_node("Custom", [], ["several"], tensors=[bad, bad]),
]
body = [helper.make_node("Constant", [], ["in_function"], value=bad)]
function = helper.make_function("own", "f", [], ["in_function"], body, [helper.make_opsetid("", 17)])
onnx.save(helper.make_model(helper.make_graph(nodes, "g", [], []), functions=[function]), "a.onnx")
