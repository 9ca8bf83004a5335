"""`inkwash batch` over a Ray cluster."""

from importlib.util import find_spec

if find_spec("ray") is None:
    raise ModuleNotFoundError('inkwash.ray needs Ray; run pip install "inkwash[ray]"', name="ray")

from ._batch import BatchError, Report, batch

__all__ = ["BatchError", "Report", "batch"]
