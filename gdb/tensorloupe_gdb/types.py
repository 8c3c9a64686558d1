"""Describes GDB's types in the terms of core/host/type.h."""

from __future__ import annotations

import re
from typing import Any, Literal

import gdb

from . import cuda, fortran
from .listings import output_of

INTEGER_CODES = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM)
RECORD_CODES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
REFERENCE_CODES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)

# A destructor, a virtual function, or a constructor whose first parameter is a reference to its class.
_OWN_COPY = re.compile(r"^\s*(?:~|virtual |(\w+)\((?:const )?[^(]*\b\1\b[^(]*&)", re.MULTILINE)

# Before version 13, GCC makes these vectors of shorts.
_BFLOAT16_VECTOR = re.compile(r"__m(128|256|512)bh")

_KINDS = {
    gdb.TYPE_CODE_BOOL: "bool",
    gdb.TYPE_CODE_FLT: "float",
    gdb.TYPE_CODE_PTR: "pointer",
    gdb.TYPE_CODE_ARRAY: "array",
    **dict.fromkeys(REFERENCE_CODES, "reference"),
    **dict.fromkeys(RECORD_CODES, "record"),
}


def bare(type_: gdb.Type) -> gdb.Type:
    return type_.strip_typedefs().unqualified()


def address_of(value: gdb.Value) -> int | None:
    """Asked for the address of an array that has none, GDB would call malloc in the program."""
    while not value.is_lazy and bare(value.type).code == gdb.TYPE_CODE_ARRAY and value.type.sizeof != 0:
        value = value[bare(value.type).range()[0]]
    if value.address is None or (cuda.is_cuda_gdb() and cuda.is_private_to_kernel(str(value.type))):
        return None
    return int(value.address)


def _is_bfloat16_vector(type_: gdb.Type) -> bool:
    while type_.code == gdb.TYPE_CODE_TYPEDEF:
        if _BFLOAT16_VECTOR.fullmatch(type_.name):
            return True
        type_ = type_.target()
    return False


def canonical_name(type_: gdb.Type) -> str:
    """The name without typedefs, which GDB would keep in an array's elements.

    A struct with no name of its own goes by the typedef that names it, as is usual in C.
    """
    declared = type_
    while type_.code == gdb.TYPE_CODE_TYPEDEF:
        if type_.target().code in RECORD_CODES and type_.target().name is None:
            return str(type_.name)
        type_ = type_.target()
    type_ = bare(type_)
    lengths = ""
    while type_.code == gdb.TYPE_CODE_ARRAY:
        length = _length(type_)
        lengths += f"[{'' if length is None else length}]"
        if _is_bfloat16_vector(declared):
            return "__bf16" + lengths
        declared = type_.target()
        type_ = bare(declared)
    return cuda.ADDRESS_SPACE.sub("", str(type_.name or type_)) + lengths


def _length(array: gdb.Type) -> int | None:
    """None for `float data[]`, for the `data[0]` that stands for it, and for another language's array."""
    low, high = array.range()
    is_unbounded = high == 0 and array.sizeof == 0 and array.target().sizeof != 0
    return None if low != 0 or high < 0 or is_unbounded else int(high + 1)


def byte_order() -> Literal["little", "big"]:
    return "big" if _is_big_endian(gdb.Value(0).type) else "little"


def _is_big_endian(number: gdb.Type) -> bool:
    """Only a value tells. If big-endian, these bytes are 2 as a float, and a large integer."""
    value = gdb.Value(b"\x40".ljust(number.sizeof, b"\0"), number)
    return float(value) == 2 if number.code == gdb.TYPE_CODE_FLT else int(value) != 0x40


def _is_reversed(number: gdb.Type) -> bool:
    """GCC's scalar_storage_order."""
    return number.sizeof in (2, 4, 8) and _is_big_endian(number) != _is_big_endian(gdb.Value(0).type)


def _kind(type_: gdb.Type) -> str:
    if type_.code in INTEGER_CODES:
        return "signed" if type_.is_signed else "unsigned"
    if type_.code == gdb.TYPE_CODE_COMPLEX and bare(type_.target()).code == gdb.TYPE_CODE_FLT:
        return "complex"
    return _KINDS.get(type_.code, "other")


class TypeTable:
    """The handles of a lasting table are negative, and a type that is met again keeps its handle."""

    def __init__(self, is_lasting: bool = False) -> None:
        self._is_lasting = is_lasting
        self._types: dict[int, gdb.Type] = {}
        self._named: dict[str, list[int]] = {}
        self._fortran_names: dict[int, str] = {}
        self._bfloat16s: set[int] = set()

    def handle(self, type_: gdb.Type) -> int:
        element = fortran.element_of(type_)
        return self._handle(type_) if element is None else self.fortran_array(fortran.NAME, element)

    def fortran_array(self, name: str, element: gdb.Type) -> int:
        handle = self._handle(element, name)
        self._fortran_names[handle] = name
        return handle

    def _handle(self, type_: gdb.Type, prefix: str = "") -> int:
        if not self._is_lasting:
            self._types[len(self._types)] = type_
            return len(self._types) - 1
        alike = self._named.setdefault(prefix + (type_.name or str(type_)), [])
        for handle in alike:
            if self._types[handle] == type_:
                return handle
        alike.append(-1 - len(self._types))
        self._types[alike[-1]] = type_
        return alike[-1]

    def type_named(self, name: str) -> int | None:
        """From the selected frame's point of view, which decides the sign of char."""
        try:
            scope = {"block": gdb.selected_frame().block()}
        except RuntimeError:  # No debug info here.
            scope = {}
        for spelling in (name, f"struct {name}"):
            try:
                type_ = gdb.lookup_type(spelling, **scope)
            except gdb.error:
                continue
            if bare(type_).sizeof != 0:
                return self.handle(type_)
        return None

    def type_info(self, handle: int) -> dict[str, Any]:
        declared = self._types[handle]
        if handle in self._fortran_names:
            names = {"name": self._fortran_names[handle], "declared_name": f"array of {declared.name}"}
            return {"kind": "record", **names, "size": 0, "length": None, "reversed": False}
        if handle in self._bfloat16s:
            names = {"name": "__bf16", "declared_name": "__bf16"}
            return {"kind": "float", **names, "size": 2, "length": None, "reversed": False}
        type_ = bare(declared)
        kind = _kind(type_)
        is_only_declared = kind == "record" and type_.sizeof == 0
        return {
            "kind": kind,
            "name": canonical_name(declared),
            "declared_name": declared.name or str(declared),
            "size": None if is_only_declared else type_.sizeof,
            "length": _length(type_) if kind == "array" else None,
            "reversed": kind in ("signed", "unsigned", "float") and _is_reversed(type_),
        }

    def type_target(self, handle: int) -> int | None:
        type_ = bare(self._types[handle])
        if _is_bfloat16_vector(self._types[handle]):
            self._bfloat16s.add(element := self._handle(type_.target(), "__bf16"))
            return element
        return self.handle(type_.target()) if _kind(type_) in ("pointer", "reference", "array") else None

    def type_members(self, handle: int) -> list[dict[str, Any]]:
        type_ = bare(self._types[handle])
        return [
            {
                "name": "" if field.is_base_class else field.name or "",
                "offset": None if field.bitpos is None else field.bitpos // 8,
                "type": self.handle(field.type),
                "base": field.is_base_class,
            }
            for field in (
                type_.fields() if type_.code in RECORD_CODES and handle not in self._fortran_names else []
            )
            # A static member has no position, and a virtual base's is None.
            if hasattr(field, "bitpos") and field.bitsize == 0
        ]

    def type_base_address(self, handle: int, base: int, address: int) -> int:
        whole = gdb.Value(address).cast(self._types[handle].pointer()).dereference()
        return int(whole.cast(self._types[base]).address)

    def type_argument(self, handle: int) -> int | None:
        if handle in self._fortran_names:
            return self.handle(self._types[handle])
        try:
            argument = bare(self._types[handle]).template_argument(0)
        except RuntimeError:
            return None
        return self.handle(argument) if isinstance(argument, gdb.Type) else None

    def type_is_plain(self, handle: int) -> bool:
        """Only `ptype` lists a class's methods."""
        type_ = bare(self._types[handle])
        if type_.code == gdb.TYPE_CODE_ARRAY:
            return "vector_size" not in str(type_)
        if type_.name is None:
            return True
        listing = output_of(f"ptype/rT {type_}")
        return bool(listing) and not _OWN_COPY.search(listing)

    def type_enumerator(self, handle: int, value: int) -> str | None:
        type_ = bare(self._types[handle])
        fields = type_.fields() if type_.code == gdb.TYPE_CODE_ENUM else []
        return next((field.name.rpartition("::")[2] for field in fields if field.enumval == value), None)


# For breakpoints and panes, which meet the same types at every stop.
LASTING_TYPES = TypeTable(is_lasting=True)
