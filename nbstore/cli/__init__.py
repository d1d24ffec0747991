"""The command line: thin over the library, which each command imports only when it runs."""
