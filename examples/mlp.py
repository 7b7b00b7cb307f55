"""The two-layer network behind mlp.mlir. Run it, with JAX, to write that file and inputs/ again."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

SHAPES = {"w1": (32, 64), "b1": (64,), "w2": (64, 8), "b2": (8,), "x": (16, 32), "y": (16, 8)}


def loss(w1: jax.Array, b1: jax.Array, w2: jax.Array, b2: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.mean((jnp.tanh(x @ w1 + b1) @ w2 + b2 - y) ** 2)


loss_and_gradients = jax.jit(jax.value_and_grad(loss, argnums=(0, 1, 2, 3)))


def inputs() -> list[NDArray[np.float32]]:
    return [
        (((np.arange(np.prod(shape)) * 7 + index * 3) % 23 - 11) / 32).astype(np.float32).reshape(shape)
        for index, shape in enumerate(SHAPES.values())
    ]


if __name__ == "__main__":
    here = Path(__file__).parent
    (here / "mlp.mlir").write_text(loss_and_gradients.lower(*inputs()).as_text())
    for index, (name, array) in enumerate(zip(SHAPES, inputs(), strict=True)):
        np.save(here / "inputs" / f"{index}-{name}.npy", array)
