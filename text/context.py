"""The dialects that text may use: ours, xDSL's and, looked for only when needed, plugins'."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

from ..dialects.diagnostics import Error
from ..dialects.registry import DIALECTS, EXTENDED
from ..dialects.xdsl_internals import OpenContext
from ..support.extensions import load_extensions, plugins_in_use

if TYPE_CHECKING:
    from xdsl.universe import Universe


@cache
def plugins() -> Universe:
    """Everything behind the `xdsl.universe` entry point. Scanning for it is slow."""
    from xdsl.universe import Universe

    try:
        return Universe.get_multiverse()
    except Exception as error:
        raise Error(f"an installed xDSL plugin cannot be loaded: {error}") from error


class _LazyContext(OpenContext):
    def _find_dialect_of(self, name: str) -> None:
        if not self.has_dialect(name.partition(".")[0]):
            self.add_missing_dialects(plugins().all_dialects)

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        if "." in name:
            self._find_dialect_of(name)
        if name.startswith("torch.") and self.get_known_op(name) is None:
            from ..dialects.torch.aten import ATEN_OPS
            from ..dialects.torch.opaque import opaque_op

            load_extensions()
            added = ATEN_OPS.get(name.removeprefix("torch.aten."))
            return added or opaque_op(name)
        return super().get_optional_op(name, dialect_stack=dialect_stack)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        self._find_dialect_of(name)
        return super().get_optional_type(name)

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        self._find_dialect_of(name)
        return super().get_optional_attr(name)

    def get_optional_dialect(self, name: str) -> Dialect | None:
        self._find_dialect_of(name)
        return super().get_optional_dialect(name)


def _extension_dialects() -> dict[str, Callable[[], Dialect]]:
    """Those that an extension or a `--plugin` file defines or imports, but for xDSL's and ours."""
    found: dict[str, Dialect] = {}
    for module in (*load_extensions(), *plugins_in_use):
        for dialect in (item for item in vars(module).values() if isinstance(item, Dialect)):
            kinds = (*dialect.operations, *dialect.attributes)
            if all(kind.__module__.startswith(("xdsl.", "xdsl_onnx.")) for kind in kinds):
                continue
            is_ours = dialect.name in (*DIALECTS, *EXTENDED, "builtin", "func")
            if is_ours or found.setdefault(dialect.name, dialect) is not dialect:
                raise Error(f"a dialect of an extension needs another name than {dialect.name!r}")
    return {name: lambda dialect=dialect: dialect for name, dialect in found.items()}


def new_context(allow_unregistered: bool = False) -> Context:
    context = _LazyContext(allow_unregistered)
    for name, factory in (get_all_dialects() | _extension_dialects() | DIALECTS | EXTENDED).items():
        context.register_dialect(name, factory)
    return context


def dialect_names() -> list[str]:
    return sorted({*get_all_dialects(), *DIALECTS, *_extension_dialects(), *plugins().all_dialects})
