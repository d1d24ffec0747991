"""The built-in strategies. They are loaded by entry point, like any other plugin."""
