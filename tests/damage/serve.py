"""Runs inside GDB: starts damage.cpp, and answers its questions. A bare number asks for the page there."""

import json
import os
import subprocess
import tempfile

from tensorloupe_gdb.host import Host

import gdb


def serve_damage(command):
    host = Host()
    variables = {
        **os.environ,
        "ASAN_OPTIONS": "max_allocation_size_mb=64:malloc_context_size=0:detect_stack_use_after_return=0",
    }
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
        ) as child:
            for line in child.stdout:
                child.stdin.write(_reply(host, json.loads(line)))
                child.stdin.flush()
        errors.seek(0)
        print(errors.read(), end="")


def _reply(host, question):
    if isinstance(question, int):
        try:
            return b"mapped\n" + bytes(gdb.selected_inferior().read_memory(question, 4096))
        except gdb.error:
            return b"unmapped\n"
    try:
        return json.dumps({"answer": host.answer(question)}).encode() + b"\n"
    except (RuntimeError, ValueError, gdb.GdbError) as error:
        return json.dumps({"error": str(error)}).encode() + b"\n"
