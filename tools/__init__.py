"""Command lines: arguments in, messages out."""

from ..support.quick_start import import_xdsl

import_xdsl()  # Before any command's own imports, which would do it the slow way.
