"""The events and log entries that a script raises."""

from dtsxpy.errors import PackageError
from dtsxpy.runtime.task import Context


class EventServices:
    def __init__(self, context: Context, component: str) -> None:
        self._context = context
        self._component = component

    def inform(self, code: int, part: str | None, message: str | None) -> None:
        self._context.inform(message or "", code % 2**32, part or self._component)

    def warn(self, code: int, part: str | None, message: str | None) -> None:
        self._context.warn(message or "", code % 2**32, part or self._component)

    def fail(self, code: int, part: str | None, message: str | None) -> None:
        self._context.report(PackageError(message or "", code=code % 2**32).at(component=part or self._component))

    def progress(self, percent: int, part: str | None, message: str | None) -> None:
        self._context.progress(message or "", percent, part or self._component)

    def log(self, code: int, message: str | None) -> None:
        self._context.log("ScriptComponentLogEntry" if self._component else "ScriptTaskLogEntry", message or "", code)
