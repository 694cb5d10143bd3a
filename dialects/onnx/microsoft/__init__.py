"""The operators of com.microsoft."""

from . import ops as ops
from . import result_types as result_types
from .ops import *  # noqa: F403
