"""What releases 0.1 and 0.2 stored. These files are never edited: a later format gets a folder of its own."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from runner.registry.database import Database
from runner.registry.registry import Registry

FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")
ID = "huggingfacetb-smollm2-1_47351_v1"


def stored_registry(folder):
    with closing(sqlite3.connect(folder / "registry.db")) as connection:
        connection.executescript((FORMAT_1 / "registry.sql").read_text())
    return Registry(Database(URL.create("sqlite", database=str(folder / "registry.db"))))
