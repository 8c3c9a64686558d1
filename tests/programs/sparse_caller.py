"""Calls extension.cpp with the sparse tensors of SciPy or PyTorch in scope. It saves each too."""

import importlib.util
import json
import os
import sys
import warnings

import numpy as np

sys.path.insert(0, sys.argv[1])
import extension

ORACLE = os.environ["ORACLE"]
warnings.simplefilter("ignore")
random = np.random.default_rng(2)
dense = (random.normal(size=(6, 8)) * (random.random((6, 8)) < 0.3)).astype("float32") + 0
kinds = {}


def expect(expression, values):
    entry = {"expression": expression, "dtype": values.dtype.name, "shape": values.shape}
    with open(ORACLE, "a") as file:
        print(json.dumps({**entry, "hex": values.tobytes().hex()}), file=file)


if importlib.util.find_spec("scipy"):
    import scipy.io
    from scipy import sparse

    for name in ("csr", "csc", "coo"):
        kinds[name] = getattr(sparse, f"{name}_matrix")(dense)
        kinds[f"{name}_array"] = getattr(sparse, f"{name}_array")(dense * (1 + 2j))
    kinds["bsr"] = sparse.bsr_matrix(dense, blocksize=(3, 2))
    kinds["repeated"] = sparse.coo_matrix((np.int8([100, 100, 3]), ([1, 1, 0], [2, 2, 0])), shape=(2, 3))
    kinds["unsorted"] = sparse.csr_matrix(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    kinds["eye"] = sparse.eye(3)
    kinds["bands"] = sparse.dia_matrix((np.arange(1.0, 25).reshape(4, 6), [2, -1, 9, -3]), shape=(4, 5))
    kinds["mask"] = sparse.csr_matrix(dense > 0)
    kinds["nothing"] = sparse.csr_matrix((3, 4))
    if hasattr(kinds["coo"], "coords"):
        kinds["row"] = sparse.csr_array(dense[1])
        kinds["cube"] = sparse.coo_array(dense.reshape(2, 3, 8))
    for name, matrix in kinds.items():
        expect(f"py:kinds['{name}']", matrix.toarray())
        if name != "cube":  # SciPy saves only two of its coordinates.
            sparse.save_npz(f"{ORACLE}.{name}.npz", matrix)
            expect(f"file:{ORACLE}.{name}.npz", matrix.toarray())
    square = dense[:, :6].astype("float64")
    turned = square * (1 + 2j)
    for name, values in enumerate(
        [square, square + square.T, square - square.T, turned + turned.conj().T, (square * 9).astype("int64")]
    ):
        for form in (np.array, sparse.coo_matrix):
            scipy.io.mmwrite(path := f"{ORACLE}.{name}.{form.__name__}.mtx", form(values), precision=17)
            read = scipy.io.mmread(path)
            expect(f"file:{path}", (read.toarray() if sparse.issparse(read) else read) + 0)
    vast = sparse.coo_matrix(([-3, np.nan], ([999, 5], [1999999999, 7])), shape=(1000, 2 * 10**9))
    broken = kinds["csc"].copy()
    broken.indices[3] = 7
    lists = sparse.lil_matrix(dense)
else:
    import torch

    tensor = torch.from_numpy(dense)
    kinds["coo"] = tensor.to_sparse()
    kinds["hybrid"] = tensor.reshape(2, 3, 8).to_sparse(2)
    kinds["repeated"] = torch.sparse_coo_tensor([[1, 1, 0], [2, 2, 0]], [0.1, 0.2, 3], (2, 3))
    kinds["nothing"] = torch.zeros(3, 4).to_sparse()
    kinds["csr"] = tensor.to_sparse_csr()
    kinds["csc"] = tensor.double().to_sparse_csc()
    kinds["bsr"] = tensor.to_sparse_csr().to_sparse_bsr((2, 2))
    if not torch.__version__.startswith("1."):
        kinds["bsc"] = tensor.to_sparse_bsc((3, 2))
        kinds["batch"] = torch.stack([tensor, -2 * tensor.flip(0)]).to_sparse_csr()
    # PyTorch 1 saves only these.
    saved = {name: value for name, value in kinds.items() if "bsc" in kinds or name not in ("csc", "bsr")}
    saved["quantized"] = torch.quantize_per_tensor(tensor, 0.03, 3, torch.qint8)
    saved["per_channel"] = torch.quantize_per_channel(
        tensor, torch.rand(8).double() / 9, torch.arange(8) + 99, 1, torch.quint8
    )
    torch.save(saved, f"{ORACLE}.pt")
    for name, value in kinds.items():
        expect(f"py:kinds['{name}']", value.to_dense().numpy())
    for name, value in saved.items():
        expect(
            f"file:{ORACLE}.pt#{name}",
            (value.dequantize() if value.is_quantized else value.to_dense()).numpy(),
        )
    vast = torch.sparse_coo_tensor([[999, 5], [1999999999, 7]], [-3, np.nan], (1000, 2 * 10**9))
    broken = kinds["csc"].clone()
    broken.row_indices()[3] = 7

extension.inspect(dense)
