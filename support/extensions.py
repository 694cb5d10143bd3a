"""Other packages add rules and kernels for their domains through an entry point."""

from functools import cache

ENTRY_POINT_GROUP = "xdsl_onnx.extensions"


@cache
def load_extensions() -> None:
    """Import each registered module. Scanning is slow, so it waits for the first custom op."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        entry.load()
