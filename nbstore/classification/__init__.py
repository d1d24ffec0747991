"""Naive Bayes over stored counts. docs/method.md has the mathematics."""
