"""What xDSL's tools find through the `xdsl.universe` entry point."""

from xdsl.universe import Universe

from .dialects.registry import DIALECTS
from .transforms.registry import PASSES

UNIVERSE = Universe(all_dialects=DIALECTS, all_passes=PASSES)
