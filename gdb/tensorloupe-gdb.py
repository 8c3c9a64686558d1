"""Loads tensorloupe into GDB: `source build/tensorloupe-gdb.py`."""


def _load_tensorloupe() -> None:
    # GDB runs this file in its __main__, so the imports stay inside a function.
    import os
    import sys

    folder = os.path.dirname(os.path.realpath(os.path.expanduser(__file__)))
    sys.path.insert(0, folder)
    try:
        import tensorloupe_gdb
    finally:
        sys.path.remove(folder)
    tensorloupe_gdb.install(os.path.join(folder, "libtensorloupe-gdb.so"))


_load_tensorloupe()
del _load_tensorloupe
