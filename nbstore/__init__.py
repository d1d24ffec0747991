"""Naive Bayes classification and spelling correction whose counts live in a database."""

from nbstore.errors import Error

__all__ = ["Error"]
