"""From expressions and steps to xDSL's ops."""
