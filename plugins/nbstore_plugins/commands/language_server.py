"""What `nbstore lsp` says to an editor. It is apart from the command, as pygls is slow to load."""

import asyncio
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lsprotocol import types
from platformdirs import user_config_path
from pygls.lsp.server import LanguageServer

from nbstore import Document, Error, Lexicon, Misspelling
from nbstore.cli.checking import Checking

ADD_WORD = "nbstore.addWord"

_PAUSE = 0.005
"""Seconds. Edits that have piled up arrive within it, so that only the last is checked."""
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class SpellingServer(LanguageServer):
    def __init__(self, lexicon: Lexicon, options: Checking) -> None:
        # Whole texts are sent, as pygls misplaces an edit that comes after a form feed.
        super().__init__("nbstore", version("nbstore-bayes"), types.TextDocumentSyncKind.Full)
        self._lexicon, self._options = lexicon, options
        self._word_lists = options.word_lists or []
        if options.english and not self._word_lists:  # there is no database to add a word to
            self._word_lists = [str(user_config_path("nbstore", appauthor=False) / "words.txt")]
        self._found: dict[str, list[tuple[types.Diagnostic, Misspelling]]] = {}
        self._waiting: dict[str, asyncio.TimerHandle] = {}
        self._last_error = ""

        # pygls marks each handler with attributes, which a bound method cannot take.
        for event in ("didOpen", "didChange", "didSave", "didClose"):
            self.feature(f"textDocument/{event}")(partial(self._on_change))
        kinds = types.CodeActionOptions([types.CodeActionKind.QuickFix])
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(partial(self._quick_fixes))
        self.command(ADD_WORD)(partial(self._add_word))

    def _on_change(self, params: Any) -> None:
        if earlier := self._waiting.get(uri := params.text_document.uri):
            earlier.cancel()
        self._waiting[uri] = asyncio.get_running_loop().call_later(_PAUSE, self._publish, uri)

    def _publish(self, uri: str) -> None:
        if waiting := self._waiting.pop(uri, None):
            waiting.cancel()
        self._found.pop(uri, None)
        document = self.workspace.text_documents.get(unquote(uri))  # none once it is closed
        if document and not self._options.excludes(document.path):
            text = Document(document.source, document.path)
            self._found[uri] = [(self._diagnostic(text, each), each) for each in self._check(text)]
        diagnostics = [diagnostic for diagnostic, _ in self._found.get(uri, [])]
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(uri, diagnostics, document.version if document else None)
        )

    def _check(self, text: Document) -> list[Misspelling]:
        options = self._options
        try:
            # They are read each time, as the user may have edited them. The first word makes one.
            accept = options.read_words(path for path in self._word_lists if Path(path).exists())
            found = self._lexicon.check(text, accept=accept, top=options.top, strict=options.strict)
        except Error as error:
            if str(error) != self._last_error:  # not again at every key
                self._show(error)
            return []
        self._last_error = ""
        return found

    def _diagnostic(self, text: str, found: Misspelling) -> types.Diagnostic:
        codec, width = _UNITS[self.workspace.position_encoding or "utf-16"]
        start, end = (
            types.Position(found.line - 1, len(before.encode(codec, "surrogatepass")) // width)
            for offset in (found.start, found.end)
            for before in [text[found.start - found.column + 1 : offset]]
        )
        kind = "Probable typo" if found.probable else "Unknown word"
        offers = ", ".join(each.word for each in found.suggestions)
        levels = types.DiagnosticSeverity
        return types.Diagnostic(
            types.Range(start, end),
            f"{kind}: {found.word} -> {offers}" if offers else f"{kind}: {found.word}",
            severity=levels.Warning if found.probable else levels.Information,
            source="nbstore",
        )

    def _quick_fixes(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if (uri := params.text_document.uri) in self._waiting:  # the places are of an older text
            self._publish(uri)
        actions = []
        for diagnostic, found in self._found.get(uri, []):
            place = diagnostic.range
            if place.end < params.range.start or params.range.end < place.start:
                continue
            action = partial(
                types.CodeAction, kind=types.CodeActionKind.QuickFix, diagnostics=[diagnostic]
            )
            for number, each in enumerate(found.suggestions):
                # The replacement is the first suggestion, with the text's own kind of apostrophe.
                is_sure = number == 0 and found.replacement is not None
                word = (is_sure and found.replacement) or each.word
                edit = types.WorkspaceEdit({uri: [types.TextEdit(place, word)]})
                actions.append(action(f'Change to "{word}"', edit=edit, is_preferred=is_sure))
            if " " not in found.word:
                title = f'Add "{found.word}" to my words'
                actions.append(
                    action(title, command=types.Command(title, ADD_WORD, arguments=[found.word]))
                )
        return actions

    def _add_word(self, word: str) -> None:
        try:
            if self._word_lists:
                self._options.add_word(word, self._word_lists[0])
            else:
                self._lexicon.add(word)
        except Error as error:
            self._show(error)
        for uri in list(self._found):
            self._publish(uri)

    def _show(self, error: Error) -> None:
        self._last_error = str(error)
        self.window_show_message(types.ShowMessageParams(types.MessageType.Error, str(error)))
