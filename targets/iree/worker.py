"""A script that calls compiled functions, in a process of its own because they can crash it.

It reads a pickled binary, and then answers each call with its tensors or its error message.
Tensors travel as bytes, since IREE's own NumPy bridge lacks some element types.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
from importlib import import_module
from typing import Any

RawTensor = tuple[bytes, list[int], str]
"""The elements, the shape, and the name of a `HalElementType`, which a result leaves empty."""


def _call(runtime: Any, context: Any, function: Any, inputs: list[RawTensor]) -> list[RawTensor]:
    import numpy as np

    device = context.config.device
    arguments, results = runtime.VmVariantList(len(inputs)), runtime.VmVariantList(1)
    for data, shape, element in inputs:
        buffer = device.allocator.allocate_buffer_copy(
            memory_type=runtime.MemoryType.DEVICE_LOCAL | runtime.MemoryType.HOST_VISIBLE,
            allowed_usage=runtime.BufferUsage.DEFAULT | runtime.BufferUsage.MAPPING,
            device=device,
            buffer=np.frombuffer(data, np.uint8),
        )
        view = runtime.HalBufferView(buffer, shape, getattr(runtime.HalElementType, element))
        arguments.push_ref(view.ref)
    context.vm_context.invoke(function, arguments, results)
    views = [results.get_as_object(i, runtime.HalBufferView) for i in range(len(results))]
    return [(_bytes_of(view), list(view.shape), "") for view in views]


def _bytes_of(view: Any) -> bytes:
    import numpy as np

    if not view.byte_length:
        return b""
    return view.map().asarray([view.byte_length], np.dtype(np.uint8)).tobytes()


def _end_with(parent: int) -> None:
    """A call may be endless, and a parent that is killed cannot end this process."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides.
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    binary, threads = pickle.load(requests)
    runtime = import_module("iree.runtime")
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    config = runtime.Config("local-sync" if threads == 1 else "local-task")
    context = runtime.SystemContext(config=config)
    module = runtime.VmModule.copy_buffer(context.instance, binary)
    context.add_vm_module(module)
    while True:  # Until the parent ends it, or has gone.
        name, inputs = pickle.load(requests)
        try:
            answer = _call(runtime, context, module.lookup_function(name), inputs)
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            answer = str(error)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
