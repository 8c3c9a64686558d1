"""Memory that is mapped, but that the program's allocator has as freed, or as another block."""

import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb
from programs import GCC, Program

FREED = ("small[:6]", "second[:6]", "medium[:1000]", "last[:9000]", "*destroyed")
SOUND = ("live[:10]", "live[4:10]", "mapped[:1048576]", "guard[:5000]", "like_headers", "like_headers[2:]")
PLAIN = Program("allocated", GCC)


def check(debugger, witness):
    for operand in FREED:
        assert f"{witness} has this memory as freed" in debugger.json(f"tensor-stats {operand}")["note"], (
            operand
        )
    for operand in SOUND:
        assert "note" not in debugger.json(f"tensor-stats {operand}"), operand
    assert f"note: {witness} has a block here that ends after 40 bytes" in debugger.run(
        "tensor-print live[:11]"
    )


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_malloc(kind):
    with kind(PLAIN) as debugger:
        check(debugger.start("main"), "malloc")
        assert "ends after 4198384 bytes" in debugger.json("tensor-stats mapped[:1100000]")["note"]
        assert debugger.show("*destroyed").endswith(" (freed)")


def test_in_a_core(tmp_path):
    with Gdb(PLAIN) as gdb:
        gdb.start("main").save_core(tmp_path / "core")
        gdb.load_core(tmp_path / "core")
        check(gdb, "malloc")


def test_the_address_sanitizer():
    with stopped(Program("allocated", GCC, ("-fsanitize=address",))) as both:
        check(both, "AddressSanitizer")
        assert "as freed" in both.json("tensor-stats medium[500:510]")["note"]
