"""Reaches a cluster, and finds its devices."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..errors import DeviceError
from ._actors import placed


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """A connection that the caller has made is used, and is left open."""
    if ray.is_initialized():
        if address is not None:
            raise DeviceError("Ray is connected already; leave out `address`, or call ray.shutdown")
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    try:
        if address == "local":
            with private():
                ray.init(address, include_dashboard=False)
        else:
            ray.init(address)
        yield
    finally:
        ray.shutdown()


@contextmanager
def private() -> Iterator[None]:
    """A Ray that starts in here listens on loopback alone, and calls no other host.

    Ray has no option for either. With its dashboard and its usage reports turned off, it still
    starts the reports' process, which asks the clouds' metadata servers where it runs.
    """
    variables = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def places(device: str) -> list[dict[str, Any]]:
    """The options of an actor for each GPU, or else for each node's processors."""
    placed(device, ["0"])
    nodes = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    gpus = sum(int(node["Resources"].get("GPU", 0)) for node in nodes)
    if device != "cpu" and gpus:
        return [{"num_gpus": 1, "num_cpus": 0}] * gpus
    if device not in ("cpu", "auto"):
        raise DeviceError("Ray knows of no GPU in the cluster; start its nodes with --num-gpus")
    # Soft, so that an actor whose node dies can start again on another.
    found = [
        {
            "num_cpus": cpus,
            "scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], True),
        }
        for node in nodes
        if (cpus := int(node["Resources"].get("CPU", 0)))
    ]
    if not found:
        raise DeviceError("no node of the cluster offers a CPU; start one with --num-cpus")
    return found
