"""tensor-trace: what it records, and where it stops against a reference."""

import json
import os
import shutil
import signal

import numpy as np
import oracle
import pytest
from debuggers import DEBUGGERS, TIMEOUT
from hunted import HUNTED, STEPPED, reports, scene

pytestmark = pytest.mark.parametrize("kind", DEBUGGERS)

TRACE = "tensor-trace kernel --on-return --tensor out --shape rows,4"
INPUT = np.float32([(i * 37 % 101) / 4 - 9 for i in range(12)]).reshape(3, 4)
OUTPUTS = [INPUT + np.float32(step) for step in range(8)]
OUTPUTS[5][1, 2] = np.nan

# As the first release wrote it, less the keys that a comparison does not need.
VERSION_1 = {"version": 1, "run": 1, "hit": 1, "dtype": "float32", "shape": [3, 4], "nan": 0, "max": 15.0}


def records(folder):
    return [json.loads(line) for line in (folder / "trace.jsonl").read_text().splitlines()]


def run(kind, options, **variables):
    with scene(kind, "steps", **variables) as debugger:
        debugger.run(f"{TRACE} {options}")
        return reports(debugger), debugger.run("tensor-trace")


def test_each_hit_is_recorded_and_compared(kind, tmp_path):
    assert run(kind, f"--to {tmp_path}/good --values")[0] == []
    found = records(tmp_path / "good")
    for number, (record, values) in enumerate(zip(found, OUTPUTS, strict=True), 1):
        expected = {**oracle.statistics(values, "float32"), "version": 1, "hit": number}
        del expected["mode"]
        oracle.assert_has(record, expected, number)
        assert np.load(tmp_path / "good" / record["values"]).tobytes() == values.tobytes()

    assert run(kind, f"--against {tmp_path}/good", DRIFT="2e-6")[0] == []
    assert run(kind, f"--against {tmp_path}/good --atol 0.5", DRIFT="0.25")[0] == []
    with scene(kind, "steps", DRIFT="0.25") as debugger:
        debugger.run(f"{TRACE} --against {tmp_path}/good")
        text = debugger.resume()
        assert f"hit 3: out float32[3, 4] against {tmp_path}/good/000003.npy" in text
        assert "first  [1, 1] is 14.25, expected 14\n" in text


def test_without_values_the_hash_or_the_statistics_decide(kind, tmp_path):
    run(kind, f"--to {tmp_path}")
    assert os.listdir(tmp_path) == ["trace.jsonl"]
    assert run(kind, f"--against {tmp_path}")[0] == []
    stops, status = run(kind, f"--against {tmp_path}", DRIFT="2e-6")
    assert (stops[0][:6], "DIFFER in their hash" in status) == ("hit 3:", True)
    notices, status = run(kind, f"--against {tmp_path} --rtol 1e-4", DRIFT="2e-6")
    assert (len(notices), "6 by statistics alone" in status, "no proof" in status) == (1, True, True)
    stops, status = run(kind, f"--against {tmp_path} --rtol 1e-4", DRIFT="0.25")
    assert (stops[0][:6], "first[5] is 19.25, expected 19" in status) == ("hit 3:", True)


def test_numbered_files_are_a_reference(kind, tmp_path):
    for number, values in enumerate(OUTPUTS[:7], 8):
        np.save(
            tmp_path / f"block1_{number}.npy", (values * (2 if number == 11 else 1))[None].astype("float64")
        )
    stops, _ = run(kind, f"--against {tmp_path}")
    assert stops == [
        f"hit 4: out float32[3, 4] against {tmp_path}/block1_11.npy float64[1, 3, 4]",
        "hit 8: the reference ends after 7 tensors, and this run goes on",
    ]


def test_a_trace_survives_the_program_and_the_debugger(kind, tmp_path):
    debugger = kind(HUNTED, SCENE="crash")
    debugger.run(f"{TRACE} --to {tmp_path} --values")
    debugger.start("main")
    assert "SIGSEGV" in debugger.resume() + debugger.run(
        "thread info" if kind.name == "lldb" else "info program"
    )
    debugger.process.send_signal(signal.SIGKILL)
    assert debugger.process.wait(TIMEOUT) == -signal.SIGKILL
    debugger.channel.close()
    shutil.rmtree(debugger.folder)
    assert [record["hit"] for record in records(tmp_path)] == [1, 2, 3, 4]

    # A line that a crash cut short does not count.
    with (tmp_path / "trace.jsonl").open("a") as file:
        file.write('{"version":1,"ru')
    assert run(kind, f"--against {tmp_path}")[0][0].startswith("hit 5: the reference ends after 4")


def test_a_record_of_version_1_is_read(kind, tmp_path):
    record = {**VERSION_1, "hash": oracle.statistics(INPUT, "float32")["hash"]}
    (tmp_path / "trace.jsonl").write_text(2 * (json.dumps(record) + "\r\n"))
    assert (
        run(kind, f"--against {tmp_path}")[0][0]
        == f"hit 2: out float32[3, 4] against record 2 of {tmp_path} float32[3, 4]"
    )


def test_bad_folders(kind, tmp_path):
    lines = tmp_path / "trace.jsonl"
    with kind(HUNTED) as debugger:
        assert "no records" in debugger.error(f"{TRACE} --against {tmp_path}")
        assert "No such file" in debugger.error(f"{TRACE} --against {tmp_path}/absent")
        assert "add --to DIR" in debugger.error(TRACE)
        for text, cause in {
            '{"version": 2}\n': "newer tensorloupe",
            "\nnonsense\n": "line 2: its JSON",
            "[" * 99999: "over the limit",
        }.items():
            lines.write_text(text)
            assert cause in debugger.error(f"{TRACE} --against {tmp_path}")
        assert "give --force" in debugger.error(f"{TRACE} --to {tmp_path}")
        assert "cannot make the folder" in debugger.error(f"{TRACE} --to {lines}/x")
        assert "would change" in debugger.error(f"tensor-trace kernel --tensor i++ --to {tmp_path} --force")
        assert (debugger.run("tensor-trace"), lines.stat().st_size) == ("no tensor-trace is set\n", 99999)
        (tmp_path / "000002.npy").touch()
        (tmp_path / "mine2.npy").touch()
        debugger.run(f"{TRACE} --to {tmp_path} --force")
        assert (sorted(os.listdir(tmp_path)), lines.read_text()) == (["mine2.npy", "trace.jsonl"], "")


def test_two_probes_share_a_trace(kind, tmp_path):
    probes = (f"{STEPPED} --tensor out", f"{STEPPED} --tensor in")
    with scene(kind, "steps") as debugger:
        for probe in probes:
            debugger.run(f"tensor-trace {probe} --to {tmp_path}")
        assert reports(debugger) == []
    assert sorted(record["tensor"] for record in records(tmp_path)) == ["in"] * 8 + ["out"] * 8
    with scene(kind, "steps", DRIFT="0.5") as debugger:
        debugger.run(f"tensor-trace {probes[1]} --against {tmp_path}")
        assert reports(debugger)[0].startswith("hit 3: in float32[12] against record 3")
