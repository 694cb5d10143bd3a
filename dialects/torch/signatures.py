SIGNATURES: dict[str, tuple[tuple[tuple[str, str], ...], tuple[str, ...]]] = {}
RANDOM: frozenset[str] = frozenset()
