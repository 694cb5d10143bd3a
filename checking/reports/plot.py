"""A picture of the error along the graph."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, BinaryIO

import numpy as np
from xdsl.ir import Operation

from ...dialects.diagnostics import Error
from ..comparing.diagnosis import Trial
from ..comparing.lockstep import Comparison, Lockstep, Mode
from .wording import title

_FLOOR, _CEILING = 1e-5, 1e7
_BLUE, _ORANGE, _RED, _GREY = "#1f77b4", "#e08a00", "#c62828", "#555555"


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise Error("--plot needs matplotlib: pip install 'xdsl-onnx[plot]'")


def draw(comparison: Comparison, trial: Trial, heading: str, file: BinaryIO, format_: str) -> None:
    from matplotlib.figure import Figure

    figure: Any = Figure(figsize=(10, 6), dpi=120, layout="constrained")
    axes = figure.subplots()
    marks = [("first divergence", trial.divergence, _GREY), ("fault", trial.fault, _RED)]
    order = dict.fromkeys([*trial.ratios, *(mark.op for _, mark, _ in marks if mark)])
    places = {op: place for place, op in enumerate(order)}

    def points(ratios: Mapping[Operation, float]) -> tuple[list[int], Any]:
        shown = [op for op in places if op in ratios]
        return [places[op] for op in shown], np.clip([ratios[op] for op in shown], _FLOOR, _CEILING)

    size = 6 if len(places) < 80 else 3
    axes.plot(
        *points(trial.ratios), "o-", color=_BLUE, ms=size, lw=0.6, label="error in the whole run"
    )
    alone = Lockstep(comparison, Mode.FORCED, trial.inputs).run().ratios
    label = "error of the node alone, on the reference's inputs"
    axes.plot(*points(alone), "x", color=_ORANGE, ms=size + 1, label=label)
    axes.axhline(1, color="black", ls="--", lw=1, label="tolerance")
    for name, mark, color in marks:
        if mark:
            style, label = ":" if color is _RED else "-", f"{name}: {title(mark.op)[:120]}"
            axes.axvline(places[mark.op], color=color, ls=style, lw=2, zorder=1, label=_text(label))
    axes.set_yscale("log")
    axes.set_ylim(_FLOOR / 3, _CEILING * 3)
    ticks = 10.0 ** np.arange(-4, 7, 2)
    labels = ["identical", *(f"{tick:g}" for tick in ticks), "beyond"]
    axes.set_yticks([_FLOOR, *ticks, _CEILING], labels)
    axes.minorticks_off()
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="node, in the order of running", ylabel="worst error / tolerance")
    axes.set_title(_text(heading))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", frameon=False, fontsize="small")
    if format_ not in figure.canvas.get_supported_filetypes():
        raise Error(f"cannot draw a .{format_} file: name a .png, .svg or .pdf")
    figure.savefig(file, format=format_)


def _text(text: str) -> str:
    """matplotlib reads what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")
