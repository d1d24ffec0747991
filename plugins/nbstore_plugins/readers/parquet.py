"""Parquet."""

import io
from collections.abc import Iterator
from typing import Any

from nbstore.plugin import InputError, InputFile, Row

try:
    import pyarrow.parquet
except ImportError:
    raise InputError("To read Parquet files, install nbstore's `parquet` extra.") from None

_BATCH_ROWS = 1_000


def read_parquet(file: InputFile) -> Iterator[Row]:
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
    from_pandas = (table.schema_arrow.pandas_metadata or {}).get("columns", ())
    categories = {each["name"] for each in from_pandas if each["pandas_type"] == "categorical"}

    # pandas stores its row numbers so. Bytes, such as a picture's, are nothing to count.
    fields = [each for each in table.schema_arrow if not each.name.startswith("__index_level_")]
    if left_out := [each.name for each in fields if "binary" in str(each.type)]:
        file.note(f"Left out {', '.join(map(repr, left_out))} of {file.name}, which holds bytes.")
    names = tuple(each.name for each in fields if each.name not in left_out)
    kinds: dict[str, Any] = {each.name: "string" for each in fields if "string" in str(each.type)}
    kinds |= {each.name: "number" for each in fields if pyarrow.types.is_decimal(each.type)}
    file.declare(names, kinds | dict.fromkeys(categories, "category"))
    batches = table.iter_batches(_BATCH_ROWS, columns=list(names), use_threads=False)
    rows = (row for each in batches for row in zip(*map(_python_values, each.columns), strict=True))
    for number, values in enumerate(rows, 1):
        yield file.record(f"row {number}", dict(zip(names, values, strict=True)))


def _python_values(column: Any) -> Any:
    if str(column.type) == "float":  # As a double, a 32-bit 0.1 would be 0.10000000149.
        column = column.cast("string").cast("double")
    try:
        return column.to_pylist()
    except (ValueError, KeyError):  # Nanoseconds need pandas, and a zone's name its database.
        return column.cast(_plain(column.type), safe=False).to_pylist()


def _plain(kind: Any) -> Any:
    """The same type, with its times in microseconds and UTC."""
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_plain(field.type)) for field in kind])
    if hasattr(kind, "value_field"):
        return pyarrow.large_list(_plain(kind.value_type))
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz and "+00:00")
    return (
        pyarrow.type_for_alias(str(kind).replace("[ns]", "[us]")) if "[ns]" in str(kind) else kind
    )
