"""ARFF and Parquet: tables that declare the types of their columns."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from nbstore.plugin import InputError, InputFile, Row

_BATCH_ROWS = 1_000

# The library knows no dates, and would cut the fraction off a value that is declared an integer.
_ARFF_TYPES = {
    re.compile(r"""(?i)^(@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*"""): r"\1string",
    re.compile(r"(?i)^(@attribute\s.*\s)(?:integer|real|numeric)\s*(\[.*\])?\s*(%.*)?$"): r"\1real",
}


def read_arff(file: InputFile) -> Iterator[Row]:
    import arff

    lines = file.lines()
    number = 0

    def counted() -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            yield line

    rest, header = counted(), []
    for line in rest:
        line = line.strip().replace("\t", " ")
        for pattern, replacement in _ARFF_TYPES.items():
            line = pattern.sub(replacement, line)
        header.append(line)
        if line.lower().startswith("@data"):
            break

    if not any(header):
        return

    def load() -> Any:
        return arff.ArffDecoder().decode(chain(header, rest), return_type=arff.DENSE_GEN)

    try:
        table = load()
    except (arff.ArffException, ValueError) as error:
        raise file.error(
            getattr(error, "line", 1) or 1,
            "This is not an ARFF header; it needs @relation, then attributes that are not"
            " relational, then @data.",
        ) from None
    names = tuple(name for name, _ in table["attributes"])
    kinds: dict[str, Any] = {
        name: "number" if kind == "REAL" else "string" if kind == "STRING" else "category"
        for name, kind in table["attributes"]
    }
    file.declare(names, kinds=kinds, label=names[-1])
    while True:
        try:
            for values in table["data"]:
                yield file.record(
                    number, dict(zip(names, values, strict=True)), number != lines.unfinished
                )
            return
        except (arff.ArffException, ValueError) as error:
            is_value = isinstance(error, arff.BadNominalValue | arff.BadNumericalValue)
            fault = "a value is not of its attribute's type" if is_value else "the row does not fit"
            yield file.bad_row(number, f"{fault}; make it match the @attribute lines.")
            table = load()  # An error ends the library's reading.


def read_parquet(file: InputFile) -> Iterator[Row]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{file.name} is a Parquet file; to read it, install nbstore's `parquet` extra."
        ) from None
    # Its index is at its end, so a stream or a compressed file has to be held whole.
    is_on_disk = file.path and file.path.name.lower().endswith((".parquet", ".pq"))
    content = file.path if is_on_disk else io.BytesIO(b"".join(file.chunks()))
    try:
        with pyarrow.parquet.ParquetFile(content) as table:
            yield from _parquet_rows(file, table)
    except (pyarrow.ArrowException, OSError, OverflowError, ValueError) as error:
        raise InputError(
            f"{file.name} cannot be read as Parquet ({str(error).splitlines()[0].rstrip('.')});"
            " get a whole copy."
        ) from None


def _parquet_rows(file: InputFile, table: Any) -> Iterator[Row]:
    from pyarrow import types

    from_pandas = (table.schema_arrow.pandas_metadata or {}).get("columns", ())
    categories = {each["name"] for each in from_pandas if each["pandas_type"] == "categorical"}

    # pandas stores its row numbers so. Bytes, such as a picture's, are nothing to count.
    fields = [each for each in table.schema_arrow if not each.name.startswith("__index_level_")]
    if left_out := [each.name for each in fields if "binary" in str(each.type)]:
        file.note(f"Left out {', '.join(map(repr, left_out))} of {file.name}, which holds bytes.")
    names = tuple(each.name for each in fields if each.name not in left_out)
    kinds: dict[str, Any] = {each.name: "string" for each in fields if "string" in str(each.type)}
    kinds |= {each.name: "number" for each in fields if types.is_decimal(each.type)}
    file.declare(names, kinds | dict.fromkeys(categories, "category"))
    batches = table.iter_batches(_BATCH_ROWS, columns=list(names), use_threads=False)
    rows = (row for each in batches for row in zip(*map(_python_values, each.columns), strict=True))
    for number, values in enumerate(rows, 1):
        yield file.record(f"row {number}", dict(zip(names, values, strict=True)))


def _python_values(column: Any) -> list[Any]:
    if str(column.type) == "float":  # As a double, a 32-bit 0.1 would be 0.10000000149.
        column = column.cast("string").cast("double")
    values: list[Any] = column.to_pylist()
    return values
