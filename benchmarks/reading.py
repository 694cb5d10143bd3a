"""CPU seconds to read and to print one file of torch text: `reading.py FILE` prints JSON.

Both tools run in this process, once each, after a small file has paid for their start.
"""

import gc
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect

from xdsl_onnx.text import parse_module, to_text

SMALL = "func.func @f() {\n  %0 = torch.constant.none\n  return\n}"


def seconds(read: Callable[[str], Any], write: Callable[[Any], str], text: str) -> list[float]:
    write(read(SMALL))
    start = time.process_time()
    module = read(text)
    middle = time.process_time()
    write(module)
    return [middle - start, time.process_time() - middle]


if __name__ == "__main__":
    gc.disable()  # As in the driver.
    text, context = Path(sys.argv[1]).read_text(), ir.Context()
    torch_dialect.register_dialect(context)
    context.enable_multithreading(False)
    ours = seconds(parse_module, to_text, text)
    peer = seconds(lambda text: ir.Module.parse(text, context), str, text)
    print(json.dumps([text.count("\n"), *ours, *peer]))
