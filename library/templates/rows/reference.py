"""What the op computes. `buildcfg verify` holds every kernel to this."""

from typing import Any


def reference(x: Any, y: Any, alpha: float) -> Any:
    """Gets the inputs as float64 NumPy arrays and the parameters, by their names in op.toml."""
    return alpha * x + y
