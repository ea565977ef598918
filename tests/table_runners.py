"""Runs exported SQL in three databases, and exported workbooks in LibreOffice."""

import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter.utility import xl_col_to_name


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _literal(cell):
    return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"


class Database:
    def __init__(self, connection):
        self.connection = connection

    def fill(self, rows, table="cases", types=None):
        """A column is of floats if its cells are, and else of text, unless `types` says otherwise."""
        found = {name: "DOUBLE PRECISION" for row in rows for name, cell in row.items() if isinstance(cell, float)}
        columns = ", ".join(f"{quoted(name)} {(found | (types or {})).get(name, 'TEXT')}" for name in rows[0])
        values = ", ".join(f"({', '.join(map(_literal, row.values()))})" for row in rows)
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        self.connection.execute(f"INSERT INTO {table} VALUES {values}")

    def answers(self, query):
        cursor = self.connection.execute(query)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("SELECT LN(1)")
        except sqlite3.OperationalError:
            pytest.skip("this SQLite was built without its mathematical functions")
        yield Database(connection)


@contextmanager
def duckdb():
    with closing(pytest.importorskip("duckdb").connect(config={"threads": 1})) as connection:
        yield Database(connection)


def _postgresql_programs():
    """Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    folders = (Path(own).resolve().parent for own in found if own)
    folder = next((own for own in folders if (own / "postgres").exists()), None)
    if os.name != "posix" or folder is None:
        pytest.skip("needs PostgreSQL's initdb and postgres, on a system with Unix sockets")
    return folder


@contextmanager
def postgresql():
    """A throwaway cluster, which listens only on a socket in its own folder."""
    psycopg, programs = pytest.importorskip("psycopg"), _postgresql_programs()
    # Not among pytest's folders: only their owner may enter them, and their names are too long for a socket.
    with tempfile.TemporaryDirectory(prefix="rulekit-", dir="/tmp") as folder:
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr

        run("initdb", "--no-sync", "--auth=trust", "--username=rulekit", "--encoding=UTF8", "--locale=C")
        settings = f"-c listen_addresses='' -c unix_socket_directories={folder} -c port=5432 -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", settings)
        try:
            with psycopg.connect(host=folder, port=5432, user="rulekit", dbname="postgres", autocommit=True) as own:
                yield Database(own)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


DATABASES = {"sqlite": sqlite, "duckdb": duckdb, "postgresql": postgresql}

# Workbooks

_CASES = "xl/worksheets/sheet1.xml"


def sheet_rows(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_name("Cases", load_merged_cells=False).to_python(preserve_errors=True)


def _cell(place, cell):
    if isinstance(cell, str):
        return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{escape(cell)}</t></is></c>'
    return "" if cell is None else f'<c r="{place}"><v>{cell!r}</v></c>'


def paste(path, rows):
    """Puts lists of cells in from A2 on, as a user would, and leaves the rest of the file as it was written."""
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    cells = {
        str(number): "".join(_cell(f"{xl_col_to_name(at)}{number}", cell) for at, cell in enumerate(row))
        for number, row in enumerate(rows, 2)
    }
    sheet = re.sub(r'<row r="(\d+)"[^>]*>', lambda row: row[0] + cells.pop(row[1], ""), parts[_CASES].decode())
    assert not cells, "there are more cases than rows that are ready"
    with zipfile.ZipFile(path, "w") as book:
        for name, content in (parts | {_CASES: sheet.encode()}).items():
            book.writestr(name, content)


def libreoffice():
    return shutil.which("soffice") or pytest.skip("needs LibreOffice Calc")


def recalculated(paths, folder):
    """For each workbook, a dict for each row of Cases. An empty cell is None, and an error is its text."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [libreoffice(), profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out", *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    tables = (sheet_rows(folder / "out" / path.name) for path in paths)
    return [
        [{name: None if cell == "" else cell for name, cell in zip(headings, row, strict=True)} for row in rows]
        for headings, *rows in tables
    ]
