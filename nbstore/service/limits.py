"""How much one request may hold. docs/service.md states these to users."""

BODY_BYTES = 10_000_000

BATCH = 10_000
"""Records, inputs, ids or words."""

PROSE_CHARACTERS = 100_000
"""A text to check or correct, in which every unknown word costs a search."""
