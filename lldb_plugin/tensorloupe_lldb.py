"""Registers the commands through Python, which alone gets the raw line and completion from LLDB.

libtensorloupe-lldb.so imports this file, and does all the work.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any, Callable

import lldb

_Add = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p)
_Finish = ctypes.CFUNCTYPE(None, ctypes.c_bool, ctypes.c_char_p)

# CDLL lets go of the GIL, which LLDB's other threads may need meanwhile.
_plugin = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtensorloupe-lldb.so"))
_plugin.tensorloupe_list_commands.argtypes = [_Add]
_plugin.tensorloupe_list_commands.restype = None
_plugin.tensorloupe_run.argtypes = [ctypes.c_int, *[ctypes.c_uint32] * 3, *[ctypes.c_char_p] * 2, _Finish]
_plugin.tensorloupe_run.restype = None
_plugin.tensorloupe_array.argtypes = [
    ctypes.c_int,
    *[ctypes.c_uint32] * 3,
    ctypes.c_char_p,
    ctypes.c_void_p,
    _Finish,
]
_plugin.tensorloupe_array.restype = None
_plugin.tensorloupe_should_stop.argtypes = [ctypes.c_int, ctypes.c_uint32]
_plugin.tensorloupe_should_stop.restype = ctypes.c_bool

_FRAME_IS_GONE = "that frame has returned, or the program runs; open the tensor again at a stop"

_debugger_ids: list[int] = []


class _Command:
    name = ""
    brief = ""
    details = ""

    def __init__(self, debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
        pass

    def get_short_help(self) -> str:
        return self.brief

    def get_long_help(self) -> str:
        return self.details

    def get_repeat_command(self, line: str) -> str:
        return ""

    def __call__(
        self,
        debugger: lldb.SBDebugger,
        line: str,
        context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
    ) -> None:
        try:
            succeeded, text = _run(debugger, context, self.name, line)
        except KeyboardInterrupt:
            succeeded, text = False, f"{self.name}: interrupted"
        if succeeded:
            result.Print(text)  # PutCString would drop an empty last line.
            result.SetStatus(lldb.eReturnStatusSuccessFinishResult)
        else:
            result.SetError(text)


class StopHook:
    """For tensor-hunt --fast. Only a hook in Python can resume the program. It is called for each thread."""

    def __init__(
        self, target: lldb.SBTarget, _arguments: lldb.SBStructuredData, _dict: dict[str, Any]
    ) -> None:
        self._target = target
        self._stop = (0, 0)
        self._stays = True

    def handle_stop(self, context: lldb.SBExecutionContext, _stream: lldb.SBStream) -> bool:
        process, debugger = context.GetProcess(), self._target.GetDebugger()
        stop = (process.GetUniqueID(), process.GetStopID())
        if stop != self._stop:
            self._stop = stop
            self._stays = _plugin.tensorloupe_should_stop(
                debugger.GetID(), debugger.GetIndexOfTarget(self._target)
            )
        return self._stays


def _place(debugger: lldb.SBDebugger, context: lldb.SBExecutionContext) -> tuple[int, int, int, int]:
    return (
        debugger.GetID(),
        debugger.GetIndexOfTarget(context.GetTarget()),
        context.GetThread().GetIndexID(),
        context.GetFrame().GetFrameID(),
    )


def _outcome(function: Callable[..., None], *arguments: object) -> tuple[bool, str]:
    # The callback runs no Python code, in which ctypes would print a KeyboardInterrupt and drop it.
    outcomes: dict[bool, bytes] = {}
    function(*arguments, _Finish(outcomes.__setitem__))
    succeeded, text = outcomes.popitem()
    return succeeded, text.decode()


def _run(
    debugger: lldb.SBDebugger, context: lldb.SBExecutionContext, name: str, line: str
) -> tuple[bool, str]:
    place = _place(debugger, context)
    return _outcome(_plugin.tensorloupe_run, *place, name.encode(), line.encode("utf-8", "replace"))


def _script_context(frame: lldb.SBFrame | None) -> tuple[lldb.SBDebugger, lldb.SBExecutionContext]:
    """LLDB sets `lldb.debugger` only for some kinds of script."""
    if frame is not None:
        return frame.GetThread().GetProcess().GetTarget().GetDebugger(), lldb.SBExecutionContext(frame)
    debugger = lldb.debugger or lldb.SBDebugger.FindDebuggerWithID(_debugger_ids[0])
    target = debugger.GetSelectedTarget()
    selected = target.GetProcess().GetSelectedThread().GetSelectedFrame()
    return debugger, lldb.SBExecutionContext(selected or target)


def frame_for_script() -> lldb.SBFrame | None:
    """This and the next three are for the `tensorloupe` module."""
    return _script_context(None)[1].GetFrame() or None


def library_for_script() -> ctypes.CDLL:
    return _plugin


def run_for_script(name: str, line: str, frame: lldb.SBFrame | None) -> tuple[bool, str]:
    if frame is not None and not frame.IsValid():
        return False, _FRAME_IS_GONE
    return _run(*_script_context(frame), name, line)


def array_for_script(line: str, allocate: int, frame: lldb.SBFrame | None) -> tuple[bool, str]:
    if frame is not None and not frame.IsValid():
        return False, _FRAME_IS_GONE
    place = _place(*_script_context(frame))
    return _outcome(_plugin.tensorloupe_array, *place, line.encode("utf-8", "replace"), allocate)


def _register(debugger: lldb.SBDebugger, name: str, brief: str, details: str) -> None:
    # LLDB finds the class by its name.
    class_name = name.replace("-", "_")
    globals()[class_name] = type(class_name, (_Command,), {"name": name, "brief": brief, "details": details})
    # LLDB 14 has no --completion-type.
    for options in ("--overwrite --completion-type variable-path", ""):
        result = lldb.SBCommandReturnObject()
        command = f"command script add {options} --class {__name__}.{class_name} {name}"
        debugger.GetCommandInterpreter().HandleCommand(command, result)
        if result.Succeeded():
            return


def __lldb_init_module(debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
    _debugger_ids.append(debugger.GetID())
    _plugin.tensorloupe_list_commands(_Add(lambda *texts: _register(debugger, *map(bytes.decode, texts))))
