"""Usage: timer PEER STAGE FOLDER THREADS RUNS. Prints the best time, and the result's mean size.

An engine is imported only when it is used, so that no other counts towards its peak memory.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]


def pytorch(folder: Path, stage: str, inputs: list[Array], threads: int) -> Callable[[], Array]:
    import torch

    from peers.stages import STAGES

    torch.set_num_threads(threads)
    module = STAGES[stage](folder).eval().to(memory_format=torch.channels_last)
    tensors = list(map(torch.from_numpy, inputs))

    def run() -> Array:
        with torch.inference_mode():
            return np.asarray(module(*tensors))

    return run


def openvino(folder: Path, stage: str, inputs: list[Array], threads: int) -> Callable[[], Array]:
    from openvino import Core

    # Left alone, it computes in bf16 where the processor can.
    hints = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    config = {**hints, "INFERENCE_NUM_THREADS": threads}
    request = Core().compile_model(folder / f"{stage}.xml", "CPU", config).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def onnxruntime(folder: Path, stage: str, inputs: list[Array], threads: int) -> Callable[[], Array]:
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = threads
    session = InferenceSession(folder / f"{stage}.onnx", options, ["CPUExecutionProvider"])
    named = dict(zip((declared.name for declared in session.get_inputs()), inputs, strict=True))
    return lambda: session.run(None, named)[0]


def main() -> None:
    peer, stage, folder, threads, runs = sys.argv[1:]
    engine = {engine.__name__: engine for engine in (pytorch, openvino, onnxruntime)}[peer]
    inputs = list(np.load(Path(folder, f"{stage}.npz")).values())
    run, seconds = engine(Path(folder), stage, inputs, int(threads)), []
    for _ in range(int(runs)):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(seconds), "mean": float(np.abs(result).mean())}))


if __name__ == "__main__":
    main()
