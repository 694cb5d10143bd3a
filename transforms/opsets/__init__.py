"""Move a function's ops to another opset, so that each means there what it meant before."""
