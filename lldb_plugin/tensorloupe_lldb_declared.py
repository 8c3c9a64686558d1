"""Gets a summary shown for a tensor whose type the debug info only declares.

Once LLDB has met such a type as a member or an array element, it shows "<incomplete type>" and calls no
summary. It still asks for synthetic children, and it still summarises a pointer. So such a value gets one
child: a pointer to itself.
"""

from __future__ import annotations

import re
from typing import Any

import lldb

_CHILD = "[tensor]"
_patterns: set[str] = set()


def is_declared_tensor(type_: lldb.SBType, internal_dict: dict[str, Any]) -> bool:
    name = type_.GetName() or ""
    return any(re.match(pattern, name) for pattern in _patterns) and not type_.IsTypeComplete()


class PointerChild:
    def __init__(self, value: lldb.SBValue, internal_dict: dict[str, Any]) -> None:
        self._value = value

    def num_children(self) -> int:
        # The type has no size until LLDB makes up its definition. Then it has one byte, so LLDB puts the
        # elements of an array or a vector at the wrong addresses.
        is_element = (self._value.GetName() or "").startswith("[")
        return 1 if self._value.GetType().GetByteSize() != 0 and not is_element else 0

    def get_child_index(self, name: str) -> int:
        return 0 if name == _CHILD else -1

    def get_child_at_index(self, index: int) -> lldb.SBValue:
        return self._value.AddressOf().Clone(_CHILD)


def __lldb_init_module(debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
    if not hasattr(lldb, "eFormatterMatchCallback"):  # Before LLDB 16, which summarises these by itself.
        return
    main = debugger.GetCategory("tensorloupe")
    _patterns.update(
        main.GetTypeNameSpecifierForSummaryAtIndex(i).GetName() for i in range(main.GetNumSummaries())
    )
    types = lldb.SBTypeNameSpecifier(f"{__name__}.is_declared_tensor", lldb.eFormatterMatchCallback)
    options = lldb.eTypeOptionCascade | lldb.eTypeOptionSkipPointers | lldb.eTypeOptionSkipReferences

    # The same summary, but one that lets the child show.
    summary = main.GetSummaryAtIndex(0)
    summary.SetOptions(options | lldb.eTypeOptionHideEmptyAggregates)
    category = debugger.GetCategory("tensorloupe-declared")
    category.AddTypeSummary(types, summary)
    category.AddTypeSynthetic(
        types, lldb.SBTypeSynthetic.CreateWithClassName(f"{__name__}.PointerChild", options)
    )
