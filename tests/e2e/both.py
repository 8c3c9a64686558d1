"""GDB and LLDB stopped at the same place. Each verb runs in both, and checks that they agree."""

import contextlib
import re

from debuggers import DEBUGGERS


def _comparable(result):
    """Without addresses and the spelling of types, which may differ."""
    if isinstance(result, dict):
        return {
            key: _comparable(value) if key in ("reference", "tensors") else value
            for key, value in result.items()
            if key not in ("address", "type")
        }
    if isinstance(result, list):
        return [_comparable(item) for item in result]
    result = re.sub(
        r" cpu, .*, (contiguous|column-major|byte strides|packed|quantized|rows that|a \w+ (?:list|view))",
        r" cpu, TYPE, \1",
        result,
    )
    return re.sub(r"0x[0-9a-f]+|ptr=\d+|type :[^<\n].*", "ADDRESS", result)


class Both:
    def __init__(self, debuggers):
        self.each = debuggers
        self.oracle_path = debuggers[0].oracle_path

    def _agreed(self, verb, argument):
        results = [getattr(debugger, verb)(argument) for debugger in self.each]
        assert _comparable(results[0]) == _comparable(results[1]), argument
        return results[0]

    def run(self, command):
        return self._agreed("run", command)

    def json(self, command):
        return self._agreed("json", command)

    def show(self, expression):
        return self._agreed("show", expression)

    def refuses(self, command, pattern):
        for debugger in self.each:
            assert re.search(pattern, message := debugger.error(command)), message

    def cannot_read(self, cases):
        """Each case is an expression, a pattern for the error, and the start of the summary."""
        for expression, cause, summary in cases:
            self.refuses(f"tensor-stats {expression}", cause)
            assert self.show(expression).startswith(summary), expression

    def values(self, operand):
        return self.json(f"tensor-print {operand} --full")["values"]

    @contextlib.contextmanager
    def configured(self, key, value):
        before = self.run(f"tensor-config {key}").split()[1]
        self.run(f"tensor-config {key} {value}")
        try:
            yield
        finally:
            self.run(f"tensor-config {key} {before}")


@contextlib.contextmanager
def stopped(program, label="main", **variables):
    with contextlib.ExitStack() as stack:
        debuggers = [stack.enter_context(kind(program, **variables)) for kind in DEBUGGERS]
        yield Both([debugger.start(label) for debugger in debuggers])
