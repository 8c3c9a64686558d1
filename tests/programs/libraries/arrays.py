"""Usage: arrays.py FUNCTION STOP_LIBRARY

Stops with a library's arrays in scope. NumPy says what each holds.
"""

# ruff: noqa: F841 - the variables are there for a debugger to read.
import ctypes
import json
import os
import sys

import numpy as np

stop = ctypes.PyDLL(sys.argv[2]).stop
CUBE = np.arange(24).reshape(2, 3, 4) * 7 % 11 - 3


def expect(name, arrays):
    with open(os.environ["ORACLE"], "a") as file:
        for i, values in enumerate(map(np.asarray, arrays)):
            entry = {"expression": f"py:{name}[{i}]", "dtype": values.dtype.name, "shape": values.shape}
            print(json.dumps({**entry, "hex": values.tobytes().hex()}), file=file)


def mlx_arrays():
    import mlx.core as mx

    cube = mx.array(CUBE.astype("f"))
    arrays = [cube, cube.T, cube[:, 1:, ::-2], (cube * 2).astype(mx.int16)]
    expect("arrays", arrays)
    lazy = cube + 1
    stop()


def jax_arrays():
    import jax
    import jax.numpy as jnp
    from jax.experimental.layout import Format, Layout

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_num_cpu_devices", 2)
    cube = jnp.asarray(CUBE.astype("f")) * 2
    turned = Format(Layout((2, 0, 1)), cube.sharding)
    room = np.empty(256, "u1")
    aligned = room[-room.ctypes.data % 64 :][:128]
    aligned[:] = range(128)
    donated = cube + 1
    narrow = ("e5m2", "e4m3fn", "e4m3b11fnuz", "e5m2fnuz", "e4m3fnuz", "e8m0fnu")
    dtypes = (
        *"?bBhHiIlLedFD",
        "bfloat16",
        "int4",
        "uint4",
        "float4_e2m1fn",
        *(f"float8_{n}" for n in narrow),
    )
    arrays = [
        jax.jit(lambda x: x * 2, out_shardings=turned)(cube),
        jax.jit(lambda x: x + 1, donate_argnums=0)(donated),
        jax.device_put(aligned, may_alias=True),
        cube[1, 2, 3],
        cube[:, :0],
        cube.reshape(2, 1, 3, 1, 2, 1, 2),
        *(jnp.asarray(CUBE.astype("f").astype(jnp.dtype(dtype))) for dtype in dtypes),
    ]
    expect("arrays", jax.block_until_ready(arrays))
    deleted = cube + 2
    deleted.delete()
    mesh = jax.sharding.Mesh(jax.devices(), "x")
    sharded = jax.device_put(cube, jax.NamedSharding(mesh, jax.P("x"))).block_until_ready()

    # A loop that outlasts the test.
    steps = jnp.asarray(2**36)
    pending = jax.jit(lambda x, n: jax.lax.fori_loop(0, n, lambda _, y: jnp.sin(y @ y), x))(
        jnp.ones((200, 200)), steps
    )

    def traced(tracer):
        stop()
        os._exit(0)

    jax.jit(traced)(cube)


globals()[sys.argv[1]]()
