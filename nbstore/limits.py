"""The stated limits. docs/limits.md explains them to users."""

RECORD_CHARACTERS = 5_000_000
"""All the values of one record together."""

TOKEN_CHARACTERS = 100_000
"""An unbroken run of characters in running text, which has no records to bound it."""

NAME_CHARACTERS = 500
"""A label, id, column name or model name: at four bytes each it fits a PostgreSQL index key."""

FEATURE_CHARACTERS = 200
"""A longer feature or category is stored as its start and a digest, so it is never refused."""

WORKBOOK_BYTES = 1_000_000_000
"""Unpacked. A workbook is held in memory whole."""

EMPTY_CELLS = 3_000_000
"""Between the corners of a sheet, beyond twenty for each filled one. Each takes memory."""

DUMP_LINE_CHARACTERS = 100_000_000
"""Room for the counts of the longest record."""

JSON_VALUES = 1_000_000
"""In one record. Each takes some hundred bytes once it is parsed, however short it is."""

MAIL_BYTES = 50_000_000
"""A message that is sent to the mail filter, which holds it whole."""

MAIL_CLIENTS = 500
"""Connected to the mail filter at once. It stays below the usual limit on open files."""

JSON_DEPTH = 64
ATTRIBUTES = 10_000
CLASSES = 5_000

PAIRED_ATTRIBUTES = 40
"""The categories and numbers of a model that counts pairs: 780 pairs in each record."""

COUNT = 2**63 - 1
"""Any count or total: the largest that both databases hold."""

WEIGHT = 10**12
"""Leaves room to add weights up in a 64-bit count."""

NUMBER_DIGITS = 60
"""On each side of the decimal point. Squares and ratios of such numbers still fit a float."""
