"""A SQL Server connection that is redirected to PostgreSQL."""

import re
import threading
from typing import Any

from dtsxpy.connections.databases.translated.session import TranslatedSession
from dtsxpy.errors import ResourceError
from dtsxpy.files.paths import PathMap

_MOST_IDLE = 8


class IdleConnections:
    """Of one run. Logging in costs more than loading a small file, so a finished session's connection is reused."""

    def __init__(self) -> None:
        self._idle: list[tuple[str, Any]] = []
        self._lock = threading.Lock()

    def take(self, url: str) -> Any:
        with self._lock:
            place = next((place for place, each in enumerate(self._idle) if each[0] == url), None)
            return None if place is None else self._idle.pop(place)[1]

    def keep(self, url: str, connection: Any) -> None:
        with self._lock:
            self._idle.append((url, connection))
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0)[1].close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()


def postgres_session(url: str, database: str, paths: PathMap, idle: IdleConnections | None = None) -> TranslatedSession:
    """`database` is the name by which T-SQL knows the database of the URL."""
    try:
        from dtsxpy.connections.databases.postgres.backend import PostgresBackend
    except ImportError:
        raise ResourceError("PostgreSQL needs psycopg.", fix="Install it: pip install 'dtsxpy[postgresql]'.") from None
    backend = PostgresBackend(re.sub(r"^[^:]*", "postgresql", url.strip()), database, idle)
    return TranslatedSession(backend, backend.home, paths)
