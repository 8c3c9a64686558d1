"""Members lie where the compiler put them, wherever the debugger would."""

import functools

import oracle
import pytest
from both import stopped
from programs import CLANG, GCC, Program


class TwoUnits(Program):
    @functools.cached_property
    def path(self):
        return self.build(self.stem, str(self.build("definitions.o", "-c", "-DDEFINITIONS")))


@pytest.mark.parametrize("flags", [(), ("-gdwarf-4",)], ids=["dwarf5", "dwarf4"])
@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
def test_a_class_that_is_defined_in_another_unit(compiler, flags):
    with stopped(TwoUnits("declared_first", compiler, flags)) as both:
        oracle.check_program(both)
