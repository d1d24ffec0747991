"""Samples for `nbstore demo` and the English word list. ../README.md has the credits."""
