"""Compile a decoder with a key-value cache, and stream its greedy tokens with their rate.

If onnxruntime is installed, its tokens must be the same. benchmarks/decoder.py makes a model.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import xdsl_onnx

Step = Callable[[dict[str, np.ndarray]], list[np.ndarray]]
"""From the model's inputs to its logits and its new cache."""


def generate(step: Step, ports: list, prompt: list[int], count: int) -> Iterator[int]:
    """The first step reads the whole prompt, and each later one the token before it."""
    cache = {
        port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), port.dtype)
        for port in ports
        if port.name.startswith("past")
    }
    tokens, cached = list(prompt), 0
    for _ in range(count):
        inputs = {
            "input_ids": np.array([tokens[cached:]], np.int64),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(cached, len(tokens), dtype=np.int64)[None],
            **cache,
        }
        logits, *grown = step({port.name: inputs[port.name] for port in ports})
        cache, cached = dict(zip(cache, grown)), len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
        yield tokens[-1]


def stream(name: str, tokens: Iterator[int], decode: Callable[[list[int]], str]) -> list[int]:
    print(f"{name}:", end=" ", flush=True)
    made, times, shown = [], [time.perf_counter()], 0
    for token in tokens:
        times.append(time.perf_counter())
        made.append(token)
        text = decode(made).rstrip("\ufffd")  # A character may take several tokens.
        print(text[shown:], end="", flush=True)
        shown = len(text)
    print(flush=True)
    if len(made) > 1:
        first, rate = times[1] - times[0], (len(made) - 1) / (times[-1] - times[1])
        print(f"  the prompt took {first:.3f} s, then {rate:.1f} tokens/s", file=sys.stderr)
    return made


def on_onnxruntime(path: Path, threads: int | None) -> Step:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    session = onnxruntime.InferenceSession(path, options)
    return lambda inputs: session.run(None, inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an .onnx file, with tokenizer.json beside it")
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--ids", type=int, nargs="+", help="the prompt's tokens: no tokenizer")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--backend", nargs="+", default=["native"], help="or torch, iree, numpy")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()

    prompt, decode = args.ids, lambda tokens: " ".join(map(str, tokens))
    if prompt is None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(args.model.with_name("tokenizer.json")))
        prompt, decode = tokenizer.encode(args.prompt).ids, tokenizer.decode

    module, results = xdsl_onnx.load(args.model), {}
    for name in args.backend:
        model = xdsl_onnx.compile(module, name, args.threads)
        results[name] = stream(name, generate(model, model.inputs, prompt, args.tokens), decode)
    if find_spec("onnxruntime"):
        step = on_onnxruntime(args.model, args.threads)
        expected = stream("onnxruntime", generate(step, model.inputs, prompt, args.tokens), decode)
        if wrong := [name for name, tokens in results.items() if tokens != expected]:
            sys.exit(f"{', '.join(wrong)} does not give onnxruntime's tokens")
        print(f"the same {args.tokens} tokens on onnxruntime, {', '.join(results)}")


if __name__ == "__main__":
    main()
