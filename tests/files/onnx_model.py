"""Writes model.onnx, in which x[1, 2] = 5 leads to the square root of -0.5."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

nodes = [
    helper.make_node("Sub", ["limit", "x"], ["room"], name="subtract"),
    helper.make_node("Sqrt", ["room"], ["root"], name="take_root"),
    helper.make_node("MatMul", ["root", "weight"], ["mixed"], name="mix"),
    helper.make_node("Add", ["mixed", "room"], ["y"], name="residual"),
]
weights = [
    numpy_helper.from_array(np.float32(4.5), "limit"),
    numpy_helper.from_array(np.ones((3, 3), np.float32), "weight"),
]
ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2, 3])] for name in "xy"]
graph = helper.make_graph(nodes, "model", *ends, weights)
onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), "model.onnx")
