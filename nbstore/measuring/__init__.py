"""Measures a classifier on labelled records: `evaluate`, `tune` and `review`."""
