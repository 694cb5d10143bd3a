"""Build SmolLM2 with 4-bit weights, once, in build/models, and print the path of its file."""

import subprocess
import venv
from pathlib import Path

from published import FOLDER

MODEL = FOLDER / "smollm2_q4" / "model.onnx"
# The builder needs older packages than the project does, so it gets an environment of its own.
REQUIREMENTS = [
    "torch==2.13.0",
    "transformers==4.57.*",
    "onnxruntime-genai==0.10.*",
    "onnx",
    "onnx_ir",
]
OPTIONS = "-p int4 -e cpu --extra_options hf_token=false int4_accuracy_level=0"


def build(environment: Path) -> None:
    venv.create(environment, with_pip=True)
    python = environment / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    builder = [python, "-m", "onnxruntime_genai.models.builder", "-c", FOLDER / "builder_cache"]
    source = ["-m", "HuggingFaceTB/SmolLM2-135M-Instruct", "-o", MODEL.parent]
    subprocess.run([*builder, *source, *OPTIONS.split()], check=True)


if __name__ == "__main__":
    if not MODEL.exists():
        build(FOLDER / "builder")
    print(MODEL)
