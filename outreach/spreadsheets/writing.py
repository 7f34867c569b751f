"""Writes rows as CSV or XLSX in constant memory. No cell can run as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import IO

from outreach.errors import Invalid
from outreach.spreadsheets.formula_escaping import guard_formula

CHUNK = 64 * 1024
EXCEL_ROWS = 1_048_576


def csv_chunks(rows: Iterable[list[str]]) -> Iterator[bytes]:
    text = io.StringIO()
    text.write("\ufeff")  # Without a byte-order mark, Excel assumes the local code page.
    # Quote everything, or an Excel that splits at semicolons would find new cells inside values.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in rows:
        writer.writerow(map(guard_formula, row))
        if text.tell() > CHUNK:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def write_xlsx(file: IO[bytes], rows: Iterable[list[str]]) -> None:
    import xlsxwriter  # Slow to import, and rarely needed.

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        for number, row in enumerate(rows):
            if number == EXCEL_ROWS:
                raise Invalid("file", f"A sheet holds at most {EXCEL_ROWS:,} rows.", "Use CSV.")
            for column, cell in enumerate(row):
                if cell:
                    sheet.write_string(number, column, cell, as_text)
