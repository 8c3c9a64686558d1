"""Writes files of several formats with one change each, and reports which their own libraries open.

The argument is the path of libggml-base.
"""

import ctypes
import io
import json
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import safetensors
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper


class GgufParameters(ctypes.Structure):
    _fields_ = [("no_alloc", ctypes.c_bool), ("context", ctypes.c_void_p)]


def load_gguf(path):
    open_file = ctypes.CDLL(sys.argv[1]).gguf_init_from_file
    open_file.restype = ctypes.c_void_p
    if not open_file(bytes(path), GgufParameters(True, None)):
        raise ValueError


LOADERS = {
    ".safetensors": lambda path: safetensors.deserialize(path.read_bytes()),
    ".gguf": load_gguf,
    ".onnx": lambda path: onnx.checker.check_model(onnx.load(path)),
    ".npy": np.load,
    ".npz": lambda path: dict(np.load(path)),
}


def tell(name, data, cause=""):
    path = Path(name).absolute()
    path.write_bytes(data)
    try:
        LOADERS[path.suffix](path)
        opens = True
    except (
        ValueError,
        safetensors.SafetensorError,
        zipfile.BadZipFile,
        DecodeError,
        onnx.checker.ValidationError,
    ):
        opens = False
    print(json.dumps({"name": name, "opens": opens, "cause": cause}))


def safe(*entries, size=16, first="", after=""):
    members = [
        json.dumps({name: {"dtype": "F32", "shape": [(end - begin) // 4], "data_offsets": [begin, end]}})[
            1:-1
        ]
        for name, begin, end in entries
    ]
    text = ("{" + first + ",".join(members) + "}" + after).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


A, B = ("a", 0, 8), ("b", 8, 16)
tell("reversed.safetensors", safe(B, A, after="  "))
tell("empty_between.safetensors", safe(A, ("e", 8, 8), B, ("f", 16, 16)))
tell("null_metadata.safetensors", safe(A, B, first='"__metadata__":null,'))
tell("overlap.safetensors", safe(A, ("b", 4, 12), size=12), "the bytes of 'a' and 'b' overlap")
tell("same.safetensors", safe(A, ("b", 0, 8), size=8), "the bytes of 'a' and 'b' overlap")
tell("empty_inside.safetensors", safe(A, ("e", 4, 4), B), "the bytes of 'a' and 'e' overlap")
tell("gap.safetensors", safe(A, ("b", 12, 16)), "no entry has the 4 bytes before 'b'")
tell("late.safetensors", safe(B), "no entry has the 8 bytes before 'b'")
tell("longer.safetensors", safe(A, B, size=17), "1 byte after its last entry")
tell("twice.safetensors", safe(A, ("a", 8, 16)), "two tensors named 'a'")
tell("number.safetensors", safe(A, B, first='"__metadata__":{"step":3},'), "no map from strings to strings")
odd = '"q":{"dtype":"F4","shape":[3],"data_offsets":[8,10]},'
tell("odd.safetensors", safe(A, first=odd, size=10), "do not fill whole bytes")
tell("nul.safetensors", safe(A, B, after="\0"), "JSON is not valid")


def string(text):
    return struct.pack("<Q", len(text)) + text.encode()


def gguf(*tensors, keys=()):
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    head += b"".join(string(key) + struct.pack("<II", 4, value) for key, value in keys)
    head += b"".join(string(name) + struct.pack("<IQIQ", 1, count, 0, at) for name, count, at in tensors)
    alignment = dict(keys).get("general.alignment", 32)
    return head + bytes(-len(head) % alignment + max(at + 4 * count for _, count, at in tensors))


tell("padded.gguf", gguf(("a", 9, 0), ("b", 8, 64)))
tell("aligned.gguf", gguf(("a", 1, 0), ("b", 8, 128), keys=[("general.alignment", 128)]))
tell("overlap.gguf", gguf(("a", 16, 0), ("b", 8, 32)), "the bytes of 'a' and 'b' overlap")
tell("same.gguf", gguf(("a", 8, 0), ("b", 8, 0)), "the bytes of 'a' and 'b' overlap")
tell("gap.gguf", gguf(("a", 8, 0), ("b", 8, 64)), "'b' is at offset 64, where 32 is due")
tell("unaligned.gguf", gguf(("a", 1, 0), ("b", 8, 4)), "'b' is at offset 4, where 32 is due")
tell("reversed.gguf", gguf(("a", 8, 32), ("b", 8, 0)), "'a' is at offset 32, where 0 is due")
tell("twice.gguf", gguf(("a", 8, 0), ("a", 8, 32)), "two tensors named 'a'")
tell("key_twice.gguf", gguf(("a", 8, 0), keys=[("k", 1), ("k", 2)]), "the key 'k' twice")


def saved(save):
    save(buffer := io.BytesIO(), np.ones(2))
    return buffer.getvalue()


tell("plain.npy", npy := saved(np.save))
tell("minor.npy", npy.replace(b"NUMPY\1\0", b"NUMPY\1\1"), "1.1, is not known")
tell("no_tuple.npy", npy.replace(b"(2,)", b"(2) "), "no tuple")
tell("more_header.npy", npy.replace(b"}  ", b"} x"), "makes no sense at 'x'")
tell("prefix.npz", b"junk" + saved(np.savez), "does not start as a zip archive")

np.savez(buffer := io.BytesIO(), a=np.ones(2), b=np.ones(2))
npz = buffer.getvalue()
last = npz.rindex(b"PK\1\2")
tell("overlap.npz", npz[: last + 42] + bytes(4) + npz[last + 46 :], "b.npy is not where")


def model(*initialisers):
    output = helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, [2])
    graph = helper.make_graph([helper.make_node("Relu", ["w"], ["out"])], "g", [], [output], initialisers)
    return helper.make_model(graph).SerializeToString()


weight = numpy_helper.from_array(np.ones(2, "float32"), "w")
tell("plain.onnx", model(weight))
tell("twice.onnx", model(weight, weight), "two initialisers named 'w'")
tell("broken_output.onnx", model(weight).replace(b"\x0a\3out", b"\x0a\x7fout"), "cut short")
weight.float_data.extend([np.nan, np.nan])
tell("both.onnx", model(weight), "its values twice")
