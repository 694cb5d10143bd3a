"""Lower a decoder with a key-value cache, and generate with it on PyTorch and on IREE.

Both must give onnxruntime's greedy tokens. docs/domains.md says how to make a model.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

import xdsl_onnx

Step = Callable[[list[np.ndarray]], list[np.ndarray]]
"""From the model's inputs to its logits and its new cache."""


def run_tool(name: str, *arguments: object) -> None:
    subprocess.run([Path(sys.executable).with_name(name), *map(str, arguments)], check=True)


def on_pytorch(text: Path, weights: Path) -> Step:
    import torch

    from xdsl_onnx.pytorch import to_fx

    module = to_fx(xdsl_onnx.load(text, weights=weights)).requires_grad_(False)
    return lambda inputs: [y.numpy() for y in module(*map(torch.from_numpy, inputs))]


def on_iree(text: Path, weights: Path) -> Step:
    from iree import runtime

    binary = text.with_suffix(".vmfb")
    target = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    run_tool("iree-compile", text, "-o", binary, *target, "--iree-llvmcpu-target-cpu=host")
    config, parameters = runtime.Config("local-task"), runtime.ParameterIndex()
    parameters.load(str(weights))
    instance = config.vm_instance
    *_, program = runtime.load_vm_modules(
        runtime.create_io_parameters_module(instance, parameters.create_provider("model")),
        runtime.create_hal_module(instance, config.device),
        runtime.VmModule.copy_buffer(instance, binary.read_bytes()),
        config=config,
    )
    (name,) = (n for n in program.vm_module.function_names if "$" not in n and n != "__init")
    function = program[name]
    return lambda inputs: [y.to_host().copy() for y in function(*inputs)]


def empty_cache(port: onnxruntime.NodeArg) -> np.ndarray:
    _, heads, _, width = port.shape
    return np.zeros((1, heads, 0, width), np.float16 if "16" in port.type else np.float32)


def generate(
    step: Step, ports: list[onnxruntime.NodeArg], prompt: list[int], count: int
) -> list[int]:
    """The first step reads the whole prompt, and each later one the token before it."""
    names = [port.name for port in ports if port.name.startswith("past")]
    cache = [empty_cache(port) for port in ports if port.name in names]
    tokens, cached = list(prompt), 0
    for _ in range(count):
        inputs = {
            "input_ids": np.array([tokens[cached:]], np.int64),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(cached, len(tokens), dtype=np.int64)[None],
            **dict(zip(names, cache)),
        }
        logits, *cache = step([inputs[port.name] for port in ports])
        cached = len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[len(prompt) :]


def main() -> None:
    backends = {"torch": on_pytorch, "iree": on_iree}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an .onnx file, with tokenizer.json beside it")
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--ids", type=int, nargs="+", help="the prompt's tokens: no tokenizer")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--backend", nargs="+", choices=backends, default=list(backends))
    args = parser.parse_args()

    prompt, decode = args.ids, str
    if prompt is None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(args.model.with_name("tokenizer.json")))
        prompt, decode = tokenizer.encode(args.prompt).ids, tokenizer.decode

    session = onnxruntime.InferenceSession(args.model)
    ports = session.get_inputs()
    names = [port.name for port in ports]
    expected = generate(
        lambda x: session.run(None, dict(zip(names, x))), ports, prompt, args.tokens
    )
    print(f"onnxruntime: {decode(expected)!r}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        text, weights = Path(folder, "model.mlir"), Path(folder, "model.safetensors")
        run_tool("xdsl-onnx-opt", args.model, "--onnx-to-torch", "--weights", weights, "-o", text)
        for name in args.backend:
            tokens = generate(backends[name](text, weights), ports, prompt, args.tokens)
            print(f"{name}: {decode(tokens)!r}", flush=True)
            if tokens != expected:
                sys.exit(f"{name} does not give onnxruntime's tokens")
    print(f"the same {args.tokens} tokens on onnxruntime, {', '.join(args.backend)}")


if __name__ == "__main__":
    main()
