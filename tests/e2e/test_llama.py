"""A model, a context and a graph by their tensors' names, in llama.cpp as it is shipped."""

import numpy as np
import pytest
from advice import ways_out
from debuggers import DEBUGGERS, Gdb
from hunting import llama, llama_model
from shell import answer

pytestmark = pytest.mark.conda


def run_to(debugger, function, command):
    debugger.run(
        f"tbreak {function}" if isinstance(debugger, Gdb) else f"breakpoint set -o true -n {function}"
    )
    debugger.resume(command)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_by_name(kind, tmp_path):
    model = llama_model(tmp_path, "model", "Q8_0")
    weights = {item["entry"]: item for item in answer("list", model)["tensors"]}
    program = llama(model, threads=1, tokens=3)
    with kind(program) as debugger:

        def values(operand, type_name):
            return np.float32(debugger.json(f"tensor-print {operand} --as {type_name} --full")["values"])

        def listed(type_name):
            found = debugger.json(f"tensor-list $rdi --as {type_name}")["tensors"]
            return {item["name"].split('"')[1]: item for item in found}

        run_to(debugger, "llama_init_from_model", program.run_command + " -fit off")
        assert set(listed("llama_model")) == set(weights)
        name = "blk.1.ffn_up.weight"
        stored = np.float32(answer("print", f"{model}#{name}", "--full")["values"])
        assert (values(f'$rdi["{name}"][2:5]', "llama_model") == stored[2:5]).all()
        partial = 'tensor-print $rdi["ffn_up"] --as llama_model --full'
        _, (advised,) = ways_out(partial, debugger.error(partial))
        first = answer("print", f"{model}#blk.0.ffn_up.weight", "--full")
        assert debugger.json(advised)["values"] == first["values"]

        run_to(debugger, "llama_decode", "continue")
        caches = {f"cache_{part}_l{layer}" for part in "kv" for layer in (0, 1)}
        assert set(listed("llama_context")) == set(weights) | caches
        assert not values('$rdi["cache_k_l1"][:4]', "llama_context").any()
        assert "no weights are found" in debugger.error("tensor-stats $sp --as llama_model")

        run_to(debugger, "ggml_graph_compute", "continue")
        assert (values(f'$rdi["{name}"]', "ggml_cgraph") == stored).all()
        assert "not computed yet: 'ffn_up-1' = MUL_MAT" in debugger.error(
            'tensor-stats $rdi["ffn_up-1"] --as ggml_cgraph'
        )
        last = "(*(long**)($rdi + 16))[*(int*)($rdi + 4) - 1]"
        assert "not computed yet" in debugger.json(f"tensor-stats ({last}) --as ggml_tensor")["note"]
        assert "named 'norm-0'; pick one of [" in debugger.error(
            'tensor-stats $rdi["norm-0"] --as ggml_cgraph'
        )

        run_to(debugger, "llama_decode", "continue")
        assert values('$rdi["cache_k_l1"][0]', "llama_context").all()
