"""The built-in text methods."""
