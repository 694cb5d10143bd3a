"""Bounds that keep bad input from exhausting time or memory. See docs/driver.md."""

MAX_NESTING = 64
"""Regions, subgraphs, function calls, attributes or types inside one another."""

MAX_RANK = 64
"""NumPy's own bound."""

MAX_FOLDED_ELEMENTS = 4096
"""Elements that folding may read or create for one op."""

MAX_INLINED_NODES = 2_000_000
"""Nodes that a model's local functions may expand to."""
