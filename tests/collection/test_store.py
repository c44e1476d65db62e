import sqlite3
from functools import partial

import samehand


def test_a_collection_is_made_where_sqlite_cannot_serialise(tmp_path, monkeypatch):
    class Plain(sqlite3.Connection):
        serialize = None

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Plain))
    assert len(samehand.Collection(tmp_path / "archive", create=True)) == 0
