"""Loads tensorloupe into GDB: `source build/tensorloupe-gdb.py`."""


def _load_tensorloupe() -> None:
    # GDB runs this file in its __main__, so the imports stay inside a function.
    import os
    import sys

    # When another Python script sources this one, __file__ names that script.
    folder = os.path.dirname(os.path.realpath(os.path.expanduser(sys._getframe().f_code.co_filename)))
    sys.path.insert(0, folder)
    try:
        import tensorloupe_gdb
    finally:
        sys.path.remove(folder)
    tensorloupe_gdb.install(os.path.join(folder, "libtensorloupe-gdb.so"))


_load_tensorloupe()
del _load_tensorloupe
