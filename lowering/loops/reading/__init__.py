"""From xDSL's ops to expressions and steps."""
