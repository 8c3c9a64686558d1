"""Each kind of advice that advice.py follows for all the tests gives the right values."""

import numpy as np
from advice import WAYS, ways_out
from both import stopped
from programs import DEBIAN_EIGEN, GCC, Program

X, Y = np.arange(1, 7), np.array([6, 1, 5, 2, 4, 3])
LEFT, RIGHT = X[:4].reshape(2, 2), Y[:4].reshape(2, 2)

# An operand that is refused, what its user knows, and the values of each way that the advice offers.
CASES = [
    ("A @ B", {"M": 2, "K": 3, "N": 2}, [X.reshape(2, 3) @ Y.reshape(3, 2)]),
    ("left @ B", {"K": 2, "N": 3}, [LEFT @ Y.reshape(2, 3)]),
    ("A * B", {"N": 6}, [X * Y]),
    ("values + A", {"shape": "6"}, [2 * X]),
    ("sum(A)", {"shape": "6"}, [X.sum()]),
    ("halves * 2", {"dtype": "f16"}, [[2, 4]]),
    ("x - y", {}, [X - Y]),
    ("A", {"shape": "2,3"}, [X.reshape(2, 3)]),
    ("opaque", {"shape": "6", "dtype": "f32"}, [X]),
    ("halves", {"dtype": "f16"}, [[1, 2]]),
    ("points", {"N": 3}, [X.reshape(3, 2)] * 2),
    ("points --shape 3", {"N": 3}, [X.reshape(3, 2)]),
    ("scored", {}, [[1, 2]]),
    ("ragged", {"i": 1}, [[2, 3]]),
    ("several", {"i": 1}, [[3, 4, 5]]),
    ("holder", {}, [X]),
    ("picture", {"N": 6}, [X]),
    ("first_row[0]", {}, [1, [1]]),
    ("left * right", {}, [LEFT @ RIGHT, LEFT * RIGHT]),
    ("grid.T", {}, [X.reshape(2, 3).T]),
    ("(float*)&values[:2]", {}, [X[:2]]),
    ("file:{folder}/two.npz", {}, [X]),
    ("file:{folder}/voids.npy", {}, [[1, 2]]),
]


def test_following_the_advice_gives_the_right_values(tmp_path):
    np.savez(tmp_path / "two.npz", first=X, second=Y)
    np.save(tmp_path / "voids.npy", np.uint16([0x3F80, 0x4000]).view("V2"))
    followed = set()
    with stopped(Program("advised", GCC, DEBIAN_EIGEN)) as both:
        for operand, known, expected in CASES:
            command = f"tensor-print {operand.format(folder=tmp_path)}"
            for debugger in both.each:
                pattern, retyped = ways_out(command, debugger.error(command), **known)
                found = [debugger.json(each)["values"] for each in retyped]
                assert found == [np.asarray(values).tolist() for values in expected], (operand, retyped)
                followed.add(pattern)

        description = both.each[0].error("tensor-print sized").partition("FILE: ")[2]
        (tmp_path / "types.toml").write_text(description)
        both.run(f"tensor-config types {tmp_path}/types.toml")
        assert both.values("sized") == X[:4].tolist()
    # Only a model has a list with names, and test_llama.py follows that one.
    assert [pattern for pattern in WAYS if pattern not in followed] == [r"^pick one of (\[.*?\])"]
