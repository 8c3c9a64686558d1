"""The tree under a tensor, as synthetic children, which LLDB offers to Python alone.

A child must be an SBValue, and a row of a tensor is none. So each line is a handle: a number in a type that
no program has, which gets a summary and children from here.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import re
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

import lldb

_AddLine = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64, ctypes.c_bool)
_AddPattern = ctypes.CFUNCTYPE(None, ctypes.c_char_p)

_plugin = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtensorloupe-lldb.so"))
_plugin.tensorloupe_inspect.argtypes = [
    ctypes.c_void_p,
    ctypes.c_uint64,
    ctypes.POINTER(ctypes.c_int64),
    ctypes.c_size_t,
    ctypes.c_int64,
    ctypes.c_bool,
    _AddLine,
]
_plugin.tensorloupe_inspect.restype = ctypes.c_bool
_plugin.tensorloupe_defers.argtypes = [ctypes.c_void_p]
_plugin.tensorloupe_defers.restype = ctypes.c_bool
_plugin.tensorloupe_wants_health.argtypes = [ctypes.c_int, ctypes.c_void_p]
_plugin.tensorloupe_wants_health.restype = ctypes.c_bool
_plugin.tensorloupe_list_tensor_types.argtypes = [_AddPattern]
_plugin.tensorloupe_list_tensor_types.restype = None

_HANDLE_TYPE = r"^(std::)?nullptr_t ?\[1\]$"
_ALL = 2**32 - 1  # What LLDB asks for when it wants the whole count.
_FIRST_HIDDEN = 1 << 20
_EVERY_LINE = -1
_HOST = os.fsdecode(ctypes.CFUNCTYPE(ctypes.c_char_p)(("tensorloupe_host_name", _plugin))())
_IS_IDE = not re.fullmatch(r"lldb(-[\d.]+)?", _HOST)

# LLDB takes `t[5]` for the child at position 5, which would be row 0. lldb-dap skips a child that is missing,
# and evaluates a subscript properly if it finds none. So there, the first positions are left empty.
_IS_DAP = _HOST.startswith(("lldb-dap", "lldb-vscode"))
_EMPTY_POSITIONS = 100 if _IS_DAP else 0
_MOST_LINES = 128

_patterns: list[str] = []

# They outlast a second import of this file, which follows a change of the types.
_value_ids: Iterator[int] = globals().get("_value_ids", itertools.count(1))


class _Line(NamedTuple):
    name: bytes
    text: bytes
    child_count: int
    is_raw: bool


class _Listing(NamedTuple):
    """The core's lines at one path under a value."""

    value: lldb.SBValue
    value_id: int
    path: tuple[int, ...]

    def lines(self, with_texts: bool, position: int = _EVERY_LINE) -> list[_Line] | None:
        """None if the value is no tensor."""
        found: list[_Line] = []
        path = (ctypes.c_int64 * len(self.path))(*self.path)
        add = _AddLine(lambda *line: found.append(_Line(*line)))
        is_tensor = _plugin.tensorloupe_inspect(
            int(self.value.this), self.value_id, path, len(path), position, with_texts, add
        )
        return found if is_tensor else None

    def line(self, position: int, with_texts: bool) -> _Line:
        return (self.lines(with_texts, position) or [_Line(b"", b"", 0, True)])[0]

    def child(self, position: int) -> lldb.SBValue:
        return _HANDLES.add(self.line(position, False).name.decode(), self, position)


class _Handles:
    """A handle lasts until the program runs. LLDB then lists the children anew."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._places: dict[int, tuple[_Listing, int]] = {}
        self._stops: dict[int, int] = {}

    def add(self, name: str, listing: _Listing, position: int) -> lldb.SBValue:
        target = listing.value.GetTarget()
        process = target.GetProcess()
        if self._stops.setdefault(process.GetUniqueID(), process.GetStopID()) != process.GetStopID():
            self._stops = {process.GetUniqueID(): process.GetStopID()}
            self._places.clear()
        number = next(self._numbers)
        self._places[number] = (listing, position)
        data = lldb.SBData.CreateDataFromUInt32Array(
            target.GetByteOrder(), target.GetAddressByteSize(), [number, 0]
        )
        return target.CreateValueFromData(
            name, data, target.GetBasicType(lldb.eBasicTypeNullPtr).GetArrayType(1)
        )

    def place(self, handle: lldb.SBValue) -> tuple[_Listing, int] | None:
        return self._places.get(handle.GetNonSyntheticValue().GetData().GetUnsignedInt32(lldb.SBError(), 0))


_HANDLES = _Handles()


def _members(value: lldb.SBValue) -> Iterator[lldb.SBValue]:
    """With those of the bases, any of which could be a tensor again."""
    value = value.GetNonSyntheticValue()
    if value.GetType().IsPointerType() or value.GetType().IsReferenceType():
        yield from _members(value.Dereference())
        return
    bases = {base.GetType().GetName() for base in value.GetType().GetCanonicalType().get_bases_array()}
    for child in value:
        if child.GetName() in bases:
            yield from _members(child)
        else:
            child.SetPreferSyntheticValue(True)
            yield child


def handle_text(handle: lldb.SBValue, internal_dict: dict[str, Any]) -> str:
    place = _HANDLES.place(handle)
    if place is None:
        return "<out of date>"
    listing, position = place
    # For an empty text, an IDE would show the handle's type.
    is_raw = listing.line(position, False).is_raw
    return "{...}" if is_raw else listing.line(position, True).text.decode()


class HandleChildren:
    def __init__(self, handle: lldb.SBValue, internal_dict: dict[str, Any]) -> None:
        self._members: list[lldb.SBValue] = []
        self._count = 0
        if place := _HANDLES.place(handle):
            listing, position = place
            line = listing.line(position, False)
            self._below = listing._replace(path=(*listing.path, position))
            self._members = list(_members(listing.value)) if line.is_raw else []
            self._count = len(self._members) or line.child_count

    def get_type_name(self) -> str:
        return "tensorloupe"

    def has_children(self) -> bool:
        return self._count != 0

    def num_children(self) -> int:
        return self._count

    def get_child_at_index(self, index: int) -> lldb.SBValue | None:
        if index >= self._count:
            return None
        return self._members[index] if self._members else self._below.child(index)

    def get_child_index(self, name: str) -> int:
        names = [member.GetName() for member in self._members]
        if self._count and not names:
            names = [line.name.decode() for line in self._below.lines(False) or []]
        return names.index(name) if name in names else -1


class TensorChildren:
    """A value that turns out to be no tensor keeps its own children."""

    def __init__(self, value: lldb.SBValue, internal_dict: dict[str, Any]) -> None:
        self._shown = value
        self._hidden: list[lldb.SBValue] = []
        self.update()

    @functools.cached_property
    def _value(self) -> lldb.SBValue:
        return self._shown.GetNonSyntheticValue()

    def update(self) -> bool:
        self._listing: _Listing | None = None
        return False

    def _is_folded(self) -> bool:
        """Whether the value has one child, `[tensor]`, which costs nothing until it is shown."""
        return bool(_plugin.tensorloupe_defers(int(self._value.this)))

    def _listed(self) -> _Listing:
        if self._listing is None:
            self._listing = _Listing(self._value, next(_value_ids), () if self._is_folded() else (0,))
        return self._listing

    def _names(self) -> list[str] | None:
        listing = self._listed()
        if not listing.path:
            return ["[tensor]"]
        lines = listing.lines(False)
        return None if lines is None else [line.name.decode() for line in lines]

    def has_children(self) -> bool:
        return True

    def num_children(self, most: int) -> int:
        # lldb-dap asks this of every variable that it lists, and a count that is too high costs it nothing.
        if _IS_DAP:
            return _EMPTY_POSITIONS + _MOST_LINES
        names = self._names()
        return int(self._value.GetNumChildren(most)) if names is None else len(names)

    def get_child_at_index(self, index: int) -> lldb.SBValue | None:
        if index >= _FIRST_HIDDEN:
            return self._hidden[index - _FIRST_HIDDEN]
        position = index - _EMPTY_POSITIONS
        if position < 0:
            return None
        listing = self._listed()
        if not listing.path:
            return _HANDLES.add("[tensor]", listing, 0) if position == 0 else None
        lines = listing.lines(False, position)
        if lines is None:
            return self._value.GetChildAtIndex(position)
        return _HANDLES.add(lines[0].name.decode(), listing, position) if lines else None

    def get_child_index(self, name: str) -> int:
        if name.startswith("["):
            names = self._names() or []
            return _EMPTY_POSITIONS + names.index(name) if name in names else -1
        # Other people's formatters ask for the real members by name.
        member = self._value.GetChildMemberWithName(name)
        if not member.IsValid():
            return -1
        self._hidden.append(member)
        return _FIRST_HIDDEN + len(self._hidden) - 1


class DeclaredChildren(TensorChildren):
    """For a type that the debug info only declares.

    Once LLDB has met such a type as a member or an array element, it makes up a definition of one byte, shows
    "<incomplete type>" and calls no summary. The summary is then on `[tensor]`, which printing must show.
    """

    def _is_folded(self) -> bool:
        return self._value.GetType().GetByteSize() != 0 or super()._is_folded()

    def num_children(self, most: int) -> int:
        # With that size, LLDB puts the elements of an array or a vector at the wrong addresses.
        if (self._value.GetName() or "").startswith("["):
            return 0
        # Printing asks for a limited number.
        return super().num_children(most) if most == _ALL or self._value.GetType().GetByteSize() != 0 else 0


def is_declared_tensor(type_: lldb.SBType, internal_dict: dict[str, Any]) -> bool:
    name = type_.GetName() or ""
    return any(re.match(pattern, name) for pattern in _patterns) and not type_.IsTypeComplete()


def wants_health(type_: lldb.SBType, internal_dict: dict[str, Any]) -> bool:
    return bool(_plugin.tensorloupe_wants_health(internal_dict["tensorloupe_debugger"], int(type_.this)))


def _provider(class_: type, options: int) -> lldb.SBTypeSynthetic:
    return lldb.SBTypeSynthetic.CreateWithClassName(f"{class_.__module__}.{class_.__name__}", options)


def _spare_compiling() -> None:
    """Before each call of a provider, LLDB has a line of its own compiled anew. That is a third of it."""
    host: Any = sys.modules["__main__"]
    if not hasattr(host, "run_one_line") or host.run_one_line.__module__ == __name__:
        return
    run = host.run_one_line

    @functools.lru_cache(maxsize=8)
    def compiled(line: str) -> CodeType:
        code: CodeType = compile(line, "<lldb>", "exec")
        return code

    def run_one_line(names: dict[str, Any], line: str) -> None:
        if line.startswith("lldb.debugger_unique_id = "):
            exec(compiled(line), names)
        else:
            run(names, line)

    host.run_one_line = run_one_line


def __lldb_init_module(debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
    if _IS_IDE:
        _spare_compiling()
    _patterns.clear()
    _plugin.tensorloupe_list_tensor_types(_AddPattern(lambda pattern: _patterns.append(pattern.decode())))
    main = debugger.GetCategory("tensorloupe")
    for pattern in _patterns:
        main.AddTypeSynthetic(
            lldb.SBTypeNameSpecifier(pattern, True), _provider(TensorChildren, lldb.eTypeOptionCascade)
        )

    if hasattr(lldb, "eFormatterMatchCallback"):  # Before LLDB 16, declared types need nothing special.
        types = lldb.SBTypeNameSpecifier(f"{__name__}.is_declared_tensor", lldb.eFormatterMatchCallback)
        options = lldb.eTypeOptionCascade | lldb.eTypeOptionSkipPointers | lldb.eTypeOptionSkipReferences
        # The same summary, but one that lets the child show.
        summary = main.GetSummaryForType(lldb.SBTypeNameSpecifier(_patterns[0], True))
        summary.SetOptions(options | lldb.eTypeOptionHideEmptyAggregates)
        declared = debugger.GetCategory("tensorloupe-declared")
        declared.AddTypeSummary(types, summary)
        declared.AddTypeSynthetic(types, _provider(DeclaredChildren, options))

    if hasattr(lldb, "eFormatterMatchCallback") and _IS_IDE:
        # There it comes after all of the user's summaries, and before LLDB's.
        internal_dict["tensorloupe_debugger"] = debugger.GetID()
        debugger.GetDefaultCategory().AddTypeSummary(
            lldb.SBTypeNameSpecifier(f"{__name__}.wants_health", lldb.eFormatterMatchCallback),
            main.GetSummaryForType(lldb.SBTypeNameSpecifier("tensorloupe::health")),
        )

    handles = lldb.SBTypeNameSpecifier(_HANDLE_TYPE, True)
    main.AddTypeSynthetic(handles, _provider(HandleChildren, 0))
    main.AddTypeSummary(
        handles,
        lldb.SBTypeSummary.CreateWithFunctionName(f"{__name__}.handle_text", lldb.eTypeOptionHideChildren),
    )
