"""A study's finished fits, in an SQLite file that survives being killed at any point."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from circdens.errors import InputError


class Row(NamedTuple):
    """One method on one data set."""

    method: str
    family: str
    alpha: float
    n: int
    repetition: int
    kl: float
    l1: float
    l2: float
    hellinger: float
    converged: bool


_KEY = ", ".join(Row._fields[:5])
_TABLES = f"""
    CREATE TABLE IF NOT EXISTS settings (only PRIMARY KEY, json);
    CREATE TABLE IF NOT EXISTS fits ({", ".join(Row._fields)}, PRIMARY KEY ({_KEY}));
"""


class Store(NamedTuple):
    connection: sqlite3.Connection

    def add(self, rows: Iterable[Row]) -> None:
        slots = ", ".join("?" * len(Row._fields))
        with self.connection:
            self.connection.executemany(f"INSERT OR IGNORE INTO fits VALUES ({slots})", rows)

    def rows(self) -> list[Row]:
        return [Row(*row) for row in self.connection.execute(f"SELECT * FROM fits ORDER BY {_KEY}")]


@contextmanager
def open_store(path: Path, settings: Mapping[str, Any]) -> Iterator[Store]:
    """The store for these settings; it is made if need be. One for other settings is refused."""
    wanted = json.dumps(settings)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.executescript(_TABLES)
            with connection:
                connection.execute("INSERT OR IGNORE INTO settings VALUES (1, ?)", [wanted])
            found = json.loads(connection.execute("SELECT json FROM settings").fetchone()[0])
            for name, value in json.loads(wanted).items():
                if found.get(name) != value:
                    raise InputError(
                        f"{path.parent} holds a study with {name} = {found.get(name)}, "
                        f"not {value}. Use the same settings to resume it, or another folder."
                    )
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be used as a study's store: {error}.") from error
