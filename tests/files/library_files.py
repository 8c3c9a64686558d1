"""With no arguments, has safetensors, gguf, onnx and TensorBoard write files into the current folder.

With arguments, has them read those files. Either way it reports what the files hold.
"""

import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import onnx
import safetensors
import safetensors.numpy
from report import report
from tensorboard.compat.proto import tensor_pb2, types_pb2
from tensorboard.util import tensor_util

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
PLAIN = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64"]
FLOAT8 = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"]
BLOCKS = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL"]
BLOCKS += ["IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ1_S", "IQ1_M", "IQ4_XS", "TQ1_0", "TQ2_0"]
RANDOM = np.random.default_rng(3)


def sample(dtype, shape=(3, 5)):
    values = RANDOM.uniform(0.5 if dtype.startswith("u") or "e8m0" in dtype else -6, 6, shape)
    return np.asarray(values * (1 - 2j) if "complex" in dtype else values).astype(dtype)


def tell(expression, array):
    report(expression, array.dtype.name, array.shape, array.tobytes())


def write_safetensors():
    arrays = {name: sample(name) for name in (*PLAIN, "bfloat16", *FLOAT8[:2])}
    arrays |= {"a scalar": sample("float32", ()), "empty": sample("int8", (0, 2))}
    safetensors.numpy.save_file(arrays, "all.safetensors", metadata={"note": '{"a": [[[' * 20})
    for name, array in arrays.items():
        tell(f"file:all.safetensors#{name}", array)


def write_gguf(path, order):
    writer = gguf.GGUFWriter(path, "test", endianess=order)
    writer.add_custom_alignment(64)
    writer.add_array("words", ["a", "bc", ""])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_float64("number", 0.5)
    for name in ("float32", "float16", "float64", "int8", "int16", "int32", "int64"):
        array = sample(name, (2, 3, 5))
        tell(f"file:{path}#{name}", array)
        writer.add_tensor(name, array)
    for name in BLOCKS if order == gguf.GGUFEndian.LITTLE else ():
        kind = gguf.GGMLQuantizationType[name]
        blocks = RANDOM.integers(0, 256, (3, 2 * gguf.GGML_QUANT_SIZES[kind][1]), "uint8")
        blocks[:, 1::2] &= 0xBF  # Keeps every float16 scale finite.
        tell(f"file:{path}#{name} --dtype u8", blocks)
        writer.add_tensor(name, blocks, raw_dtype=kind)
        values = gguf.dequantize(blocks, kind)
        report(f"file:{path}#{name}", name.lower().replace("_k", "_K"), values.shape, values.tobytes())
    finish(writer)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_onnx():
    for name in (*PLAIN, "complex128", "bfloat16", *FLOAT8, "int4", "uint4", "float4_e2m1fn"):
        array = sample(name)
        raw = onnx.numpy_helper.from_array(array, "x")
        listed = onnx.helper.make_tensor("x", raw.data_type, array.shape, array.ravel())
        for path, message in ((f"onnx_{name}.pb", raw), (f"onnx_list_{name}.pb", listed)):
            onnx.save_tensor(message, path)
            tell(f"file:{path}", onnx.numpy_helper.to_array(onnx.load_tensor(path)))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.array([b"a", b"bc"], object)), "onnx_strings.pb")
    for name in ("int2", "uint2"):
        array = (np.arange(15).reshape(3, 5) % 4 - (2 if name == "int2" else 0)).astype(
            getattr(ml_dtypes, name)
        )
        onnx.save_tensor(onnx.numpy_helper.from_array(array), f"onnx_{name}.pb")
        tell(f"file:onnx_{name}.pb", array.astype(name.replace("2", "8")))
    first, second = sample("float32"), sample("int8")
    containers = {
        "sequence": onnx.numpy_helper.from_list([first, first[0]], "s"),
        "nested": onnx.numpy_helper.from_optional([second, second[1]], "o"),
        "optional": onnx.numpy_helper.from_optional(second, "o"),
        "none": onnx.numpy_helper.from_optional(None, "o", onnx.OptionalProto.TENSOR),
    }
    for name, message in containers.items():
        Path(f"onnx_{name}.pb").write_bytes(message.SerializeToString())
    tell("file:onnx_sequence.pb#1", first[0])
    tell("file:onnx_nested.pb#0.1", second[1])
    tell("file:onnx_optional.pb", second)


def write_tensorflow():
    def save(path, message, array):
        Path(path).write_bytes(message.SerializeToString())
        tell(f"file:{path}", array)

    for name in (*PLAIN, "complex128"):
        array = sample(name)
        save(f"tf_{name}.pb", tensor_util.make_tensor_proto(array), array)
        save(f"tf_one_{name}.pb", tensor_util.make_tensor_proto(array[0, 0]), array[0, 0])
    short = tensor_util.make_tensor_proto(np.int16(0), shape=[2, 3])
    short.int_val[:] = [1, -2, -3]
    save("tf_short.pb", short, np.int16([[1, -2, -3], [-3, -3, -3]]))
    Path("tf_strings.pb").write_bytes(tensor_util.make_tensor_proto([b"a", b"bc"]).SerializeToString())


def unpacked(data, count):
    pairs = np.frombuffer(data, "uint8")
    return np.stack([pairs & 15, pairs >> 4], 1).ravel()[:count].tobytes()


def read(path):
    if path.endswith(".safetensors"):
        ((_, found),) = safetensors.deserialize(Path(path).read_bytes())
        data = bytes(found["data"])
        data = unpacked(data, 2 * len(data)) if found["dtype"] == "F4" else data
        report(path, found["dtype"], found["shape"], data)
    elif path.endswith(".onnx"):
        onnx.checker.check_tensor(message := onnx.load_tensor(path))
        tell(path, onnx.numpy_helper.to_array(message))
    else:
        message = tensor_pb2.TensorProto.FromString(Path(path).read_bytes())
        array = tensor_util.make_ndarray(message)
        report(path, types_pb2.DataType.Name(message.dtype), array.shape, array.tobytes())


if len(sys.argv) > 1:
    for argument in sys.argv[1:]:
        read(argument)
else:
    write_safetensors()
    write_gguf("little.gguf", gguf.GGUFEndian.LITTLE)
    write_gguf("big.gguf", gguf.GGUFEndian.BIG)
    finish(gguf.GGUFWriter("metadata.gguf", "test"))
    write_onnx()
    write_tensorflow()
    for dtype in (ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4):
        np.save(dtype.__name__, anonymous := sample(dtype.__name__))
        tell(f"file:{dtype.__name__}.npy --dtype {dtype.__name__}", anonymous)
