"""Bounds that keep bad input from exhausting time or memory. See docs/reference/driver.md."""

MAX_NESTING = 64
"""Regions, subgraphs, function calls, attributes or types inside one another."""

MAX_RANK = 64
"""NumPy's own bound."""

MAX_FOLDED_ELEMENTS = 4096
"""Elements that folding may read or create for one op."""

MAX_INLINED_NODES = 2_000_000
"""Nodes that a model's local functions may expand to."""

MAX_EXPANDED_ELEMENTS = 1 << 20
"""Elements of a splat that xDSL must expand: one on an op of its own, or of a type ONNX lacks."""

MAX_ALIAS_GROWTH = 1 << 20
"""Characters by which one alias, written out, may be longer than its whole file."""

IREE_SECONDS = 900
"""Time for IREE to compile a module, and again to run it."""

SAMPLES = 3
"""Sets of ordinary inputs that the checker makes up."""
