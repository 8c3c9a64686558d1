# Loads tensorloupe into GDB: `source build/tensorloupe-gdb.py`.

# A GDB without Python takes this file for its own commands. It prints the first of these lines, and stops at
# the second.
echo = "tensorloupe needs a GDB with Python; install Debian's gdb package, or conda-forge's"  # \n
python = None


def _load_tensorloupe() -> None:
    # GDB runs this file in its __main__, so the imports stay inside a function.
    import os
    import sys

    # When another Python script sources this one, __file__ names that script.
    folder = os.path.dirname(os.path.realpath(os.path.expanduser(sys._getframe().f_code.co_filename)))
    if folder not in sys.path:
        sys.path.append(folder)  # It stays, for `import tensorloupe`.
    import tensorloupe_gdb

    tensorloupe_gdb.install(os.path.join(folder, "libtensorloupe-gdb.so"))


_load_tensorloupe()
del _load_tensorloupe, echo, python
