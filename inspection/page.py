"""One HTML page that needs no network: the summary, the layers, and each node at each stage."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from .counts import ZERO
from .facts import Facts
from .layers import Layer
from .stages import StageText, stage_texts
from .summary import notes, overview


def page_of(facts: Facts, title: str) -> str:
    """The model's text is only in the JSON, which the script shows as text and never as markup."""
    stages = list(stage_texts(facts.module, [layer.op for layer in facts.layers]))
    refused = {x.op: f"Refused by {', '.join(x.targets)}: {x.reason}" for x in facts.refusals}
    data = {
        "title": title,
        "overview": overview(facts),
        "notes": notes(facts),
        "timedOn": facts.timed_on,
        "stages": [{"title": x.title, "text": x.text, "failure": x.failure} for x in stages],
        "nodes": [
            _node(facts, number, layer, stages) | {"refusal": refused.get(layer.op)}
            for number, layer in enumerate(facts.layers)
        ],
    }
    script = _resource("tree.js") + _resource("page.js")
    return Template(_resource("page.html")).substitute(
        style=_resource("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _node(facts: Facts, number: int, layer: Layer, stages: Sequence[StageText]) -> dict[str, Any]:
    return {
        "name": layer.name,
        "operator": layer.operator,
        "results": facts.results_of(layer),
        "parameters": layer.parameters,
        "macs": (layer.macs or ZERO).nominal,
        "formula": layer.macs.text() if layer.macs else "?",
        "seconds": layer.seconds or 0,
        "own": [stage.own.get(number, ()) for stage in stages],
        "context": [stage.context.get(number, ()) for stage in stages],
    }


def _resource(name: str) -> str:
    return files(__name__.rpartition(".")[0]).joinpath("web", name).read_text("utf-8")
