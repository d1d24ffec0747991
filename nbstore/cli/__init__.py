"""The command line: thin over the library, which each command imports only when it runs.

A plugin's command may use all of this package, as the built-in ones do; see docs/plugins.md.
"""
