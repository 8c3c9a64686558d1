"""Runs inside GDB or LLDB: executes the commands that come over a socket, and sends back each result."""

import json
import os
import socket
import time


def serve(execute):
    with socket.socket(fileno=int(os.environ["DRIVER_SOCKET"])).makefile("rw", encoding="utf-8") as channel:
        for line in channel:
            command = json.loads(line)
            start = time.perf_counter()
            ok, text = execute(command)
            channel.write(json.dumps({"ok": ok, "text": text, "seconds": time.perf_counter() - start}) + "\n")
            channel.flush()


def serve_gdb():
    import gdb

    def execute(command):
        try:
            return True, gdb.execute(command, to_string=True)
        except gdb.error as error:
            return False, str(error)

    serve(execute)


def __lldb_init_module(debugger, _):
    import lldb

    def execute(command):
        result = lldb.SBCommandReturnObject()
        # Without one, a nested command would inherit the context in which this script was imported.
        target = debugger.GetSelectedTarget()
        frame = target.GetProcess().GetSelectedThread().GetSelectedFrame()
        debugger.GetCommandInterpreter().HandleCommand(
            command, lldb.SBExecutionContext(frame or target), result
        )
        if result.Succeeded():
            return True, result.GetOutput() or ""
        return False, (result.GetError() or "").removeprefix("error: ").removesuffix("\n")

    debugger.SetAsync(False)
    serve(execute)


if __name__ == "__main__":
    serve_gdb()
