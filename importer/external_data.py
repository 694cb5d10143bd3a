"""The external data that a model points to."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..dialects.diagnostics import Invalid
from ..support.files import Kind
from ..support.mapping import file_bytes


class ExternalData:
    """The data files of the model at `model_path`, which is None for a model in memory."""

    def __init__(self, model_path: Path | None) -> None:
        self._model_path = model_path
        self._files: dict[str, memoryview] = {}

    def read(self, entries: Mapping[str, str], needed: int) -> memoryview:
        """A tensor's bytes. With no length given, it has as many as it needs."""
        location = entries.get("location", "")
        if location not in self._files:
            self._files[location] = self._open(location)
        data = self._files[location]
        try:
            offset = int(entries.get("offset") or 0)
            length = int(entries.get("length") or min(needed, len(data) - offset))
        except ValueError:
            raise Invalid("has an external offset or length that is no number") from None
        if min(offset, length) < 0 or offset + length > len(data):
            raise Invalid(
                f"needs bytes {offset} to {offset + length} of {location!r}, which has {len(data)}"
            )
        return data[offset : offset + length]

    def _open(self, location: str) -> memoryview:
        if self._model_path is None:
            raise Invalid("has external data that was not loaded: pass the model's path instead")
        # In a Hugging Face cache, the model and its data are both links into one other folder.
        folders = [self._model_path.parent.resolve(), self._model_path.resolve().parent]
        try:
            candidates = [(folder / location).resolve() for folder in folders]
            path = next((path for path in candidates if path.exists()), candidates[0])
            if not any(path.is_relative_to(folder) for folder in folders):
                raise Invalid(f"has external data in {location!r}, outside the model's folder")
            if not path.is_file():
                raise Invalid(f"has external data in {location!r}, but there is no such file")
            return file_bytes(path, Kind.EXTERNAL_DATA)
        except (OSError, ValueError, RuntimeError) as error:
            raise Invalid(f"has external data that cannot be read: {error}") from None
