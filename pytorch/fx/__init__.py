"""From the torch dialect to a `torch.fx.GraphModule`.

Saved modules name `fx_module` and `fx_runtime` by their import paths, so those stay one level up.
"""
