"""LLDB's own display of a SIMD vector, but of its true bytes.

LLDB takes only 16 bytes from a vector register. It shows zeros for the other lanes, as it does for a vector
that is optimized out of an array. So a wide vector is shown through a twin that has no typedef, and therefore
gets LLDB's formatters and not these.
"""

from __future__ import annotations

import ctypes
import os
import re
from typing import Any

import lldb
from tensorloupe_lldb_pane import _IS_DAP, _IS_IDE, _provider, wants_health

_AddName = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
_Receive = ctypes.CFUNCTYPE(None, ctypes.c_bool, ctypes.c_void_p, ctypes.c_size_t)

_plugin = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtensorloupe-lldb.so"))
_plugin.tensorloupe_in_wide_registers.argtypes = [ctypes.c_void_p, _AddName]
_plugin.tensorloupe_in_wide_registers.restype = None
_plugin.tensorloupe_true_bytes.argtypes = [ctypes.c_void_p, _Receive]
_plugin.tensorloupe_true_bytes.restype = None

_CATEGORY = "tensorloupe"
_WIDE_SIZES = (32, 64)
_FIRST_WITHOUT_ERRORS = 22

# A row has a type that no program has. sb_places.cpp knows the suffix too.
_ROW_TYPE = r"^(std::)?nullptr_t ?\[1\]\[1\]$"
_ROW_SUFFIX = " [lanes]"
_LOST = "<optimized out>"

# A frame gets only the newest recognizer that matches. These leave assertions and traps to LLDB's.
_NOT_LIBC = "^(.{0,4}$|[^l]|l[^i]|li[^b]|lib[^c]|libc[^.-])"
_NOT_RESERVED = "^([^_]|_[^_])"


def _twin(shown: lldb.SBValue) -> lldb.SBValue | str:
    """Or else the mark that says why there is none."""
    value = shown.GetNonSyntheticValue()
    name = value.GetName() or ""
    if name.endswith(_ROW_SUFFIX):
        value = value.GetFrame().FindVariable(name[: -len(_ROW_SUFFIX)]).GetNonSyntheticValue()
    if not value.IsValid():
        return _LOST
    type_ = value.GetType().GetCanonicalType()
    replies: list[tuple[bool, bytes]] = []
    receive = _Receive(
        lambda succeeded, data, size: replies.append((succeeded, ctypes.string_at(data, size)))
    )
    _plugin.tensorloupe_true_bytes(int(value.this), receive)
    if not replies and value.GetError().Fail():
        return f"<{value.GetError().GetCString()}>"
    if not replies:
        twin = value.Cast(type_)
    elif replies[0][0]:
        target, data = value.GetTarget(), lldb.SBData()
        data.SetDataWithOwnership(
            lldb.SBError(), replies[0][1], target.GetByteOrder(), target.GetAddressByteSize()
        )
        twin = value.CreateValueFromData(name, data, type_)
    else:
        return replies[0][1].decode()
    twin.SetPreferSyntheticValue(True)
    twin.SetFormat(shown.GetFormat())
    return twin


def lanes_text(shown: lldb.SBValue, internal_dict: dict[str, Any]) -> str:
    twin = _twin(shown)
    return twin if isinstance(twin, str) else twin.GetSummary() or "{...}"


class Lanes:
    def __init__(self, shown: lldb.SBValue, internal_dict: dict[str, Any]) -> None:
        self._shown = shown
        self._found: lldb.SBValue | None = None

    def update(self) -> bool:
        self._found = None
        return False

    def _source(self) -> lldb.SBValue:
        if self._found is None:
            twin = _twin(self._shown)
            self._found = lldb.SBValue() if isinstance(twin, str) else twin
        return self._found

    def num_children(self) -> int:
        return int(self._source().GetNumChildren())

    def get_child_at_index(self, index: int) -> lldb.SBValue | None:
        child = self._source().GetChildAtIndex(index)
        return child if child.IsValid() else None

    def get_child_index(self, name: str) -> int:
        return int(self._source().GetIndexOfChildWithName(name))


class RowLanes(Lanes):
    def get_type_name(self) -> str:
        return "tensorloupe"


class UnreadVariables:
    """LLDB 19 gives an error for a variable that fills one wide register, and asks no formatter about it.

    Only a frame recognizer can add a row to a frame's variables. LLDB keeps the rows while the program stays
    in the block, so each only names its variable. It is made of a register, which LLDB reads at each stop.
    """

    def get_recognized_arguments(self, frame: lldb.SBFrame) -> list[lldb.SBValue]:
        thread = frame.GetThread()
        target = thread.GetProcess().GetTarget()
        is_on = target.GetDebugger().GetCategory(_CATEGORY).GetEnabled()
        if not is_on or frame.GetCFA() != thread.GetFrameAtIndex(0).GetCFA():
            return []
        names: list[str] = []
        _plugin.tensorloupe_in_wide_registers(
            int(frame.this), _AddName(lambda name: names.append(name.decode()))
        )
        if not names:
            return []
        row_type = target.GetBasicType(lldb.eBasicTypeNullPtr).GetArrayType(1).GetArrayType(1)
        return [
            frame.FindRegister("pc").Cast(row_type).Clone(name + _ROW_SUFFIX)
            for name in names
            if frame.FindVariable(name).IsValid()  # It may belong to another frame, inlined at this place.
        ]


def is_wide_vector(type_: lldb.SBType, internal_dict: dict[str, Any]) -> bool:
    bare = type_.GetCanonicalType()
    return bool(type_.IsTypedefType() and bare.IsVectorType() and bare.GetByteSize() in _WIDE_SIZES)


def lacks_summary(type_: lldb.SBType, internal_dict: dict[str, Any]) -> bool:
    return is_wide_vector(type_, internal_dict) and not (_IS_IDE and wants_health(type_, internal_dict))


def __lldb_init_module(debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
    if not hasattr(lldb, "eFormatterMatchCallback"):  # Before LLDB 16.
        return
    category = debugger.GetCategory(_CATEGORY)
    options = lldb.eTypeOptionCascade | lldb.eTypeOptionSkipPointers | lldb.eTypeOptionSkipReferences
    summary = lldb.SBTypeSummary.CreateWithFunctionName(
        f"{__name__}.lanes_text", options | lldb.eTypeOptionHideChildren
    )

    def chosen_by(function: str) -> lldb.SBTypeNameSpecifier:
        return lldb.SBTypeNameSpecifier(f"{__name__}.{function}", lldb.eFormatterMatchCallback)

    category.AddTypeSummary(chosen_by("lacks_summary"), summary)
    category.AddTypeSynthetic(chosen_by("is_wide_vector"), _provider(Lanes, options))

    version = re.search(r"version (\d+)", debugger.GetVersionString())
    if _IS_DAP and version and int(version[1]) < _FIRST_WITHOUT_ERRORS:
        rows = lldb.SBTypeNameSpecifier(_ROW_TYPE, True)
        category.AddTypeSummary(rows, summary)
        category.AddTypeSynthetic(rows, _provider(RowLanes, options))
        debugger.HandleCommand(
            f"frame recognizer add --python-class {__name__}.UnreadVariables --regex "
            f"--shlib {_NOT_LIBC} --function {_NOT_RESERVED} --first-instruction-only false"
        )
        debugger.HandleCommand("settings set target.display-recognized-arguments true")
