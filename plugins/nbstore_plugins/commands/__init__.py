"""The built-in commands. Each is named by its place, so that only the one that runs is imported."""

from collections.abc import Iterator

from nbstore.plugin import Command, hookimpl

# By panel of `nbstore --help`, then by module. A function has the last word of its command's name.
_COMMANDS = {
    "Start here": {"demo": ["demo"]},
    "Classification": {
        "learn": ["ingest", "forget", "relabel"],
        "classify": ["classify", "features"],
        "evaluate": ["evaluate", "tune", "review"],
    },
    "Spelling": {
        "spelling": ["correct", "suggest"],
        "check": ["check"],
        "lsp": ["lsp"],
        "words": [
            f"words {name}" for name in ("ingest", "forget", "english", "add", "ban", "evaluate")
        ],
    },
    "Models": {"manage": ["models", "info", "configure", "drop", "plugins"]},
    "Operations": {
        "backup": ["dump", "load"],
        "serve": ["serve"],
        "spamd": ["spamd"],
        "database": ["db upgrade", "db verify", "db compact"],
    },
}
_GROUP_HELP = {"words": "Fill a lexicon, and score it.", "db": "Look after the database."}


@hookimpl
def nbstore_commands() -> Iterator[Command]:
    for panel, modules in _COMMANDS.items():
        for module, names in modules.items():
            for name in names:
                group, _, function = name.rpartition(" ")
                place = f"{__name__}.{module}:{function}"
                yield Command(name, place, panel, _GROUP_HELP.get(group, ""))
