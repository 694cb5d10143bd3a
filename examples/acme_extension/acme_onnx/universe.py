"""Every xDSL tool imports this as it starts, so each pass is imported only when asked for."""

from xdsl.passes import ModulePass
from xdsl.universe import Universe


def _fuse_squared_relu() -> type[ModulePass]:
    from .fuse import FuseSquaredRelu

    return FuseSquaredRelu


UNIVERSE = Universe(all_passes={"acme-fuse-squared-relu": _fuse_squared_relu})
