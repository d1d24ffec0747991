"""An editor for `nbstore lsp` to talk to: pygls's client, with each exchange as one plain call."""

import asyncio
from collections import defaultdict
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.protocol import default_converter

from support import NBSTORE


class Editor:
    def __init__(self, *options, encodings=None):
        self.messages = []
        self._published = defaultdict(asyncio.Queue)
        self._versions = {}
        self._runner = asyncio.Runner()
        self._client = client = LanguageClient("editor", "1", converter_factory=_converter)
        client.feature(types.WINDOW_SHOW_MESSAGE)(lambda shown: self.messages.append(shown.message))
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda published: self._published[published.uri].put_nowait(published)
        )
        self._wait(client.start_io, *NBSTORE, "lsp", *options)
        general = types.GeneralClientCapabilities(position_encodings=encodings)
        hello = types.InitializeParams(types.ClientCapabilities(general=general))
        self.capabilities = self._wait(client.initialize_async, hello).capabilities
        client.initialized(types.InitializedParams())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._runner:
            self._wait(self._client.shutdown_async, None)
            self._client.exit(None)
            self._wait(self._client.stop)
        assert self._client._server.returncode == 0  # or the editor tells of a crash

    def send(self, name, text):
        """Open a file with this text, or change it to that."""
        uri = _uri(name)
        version = self._versions[uri] = self._versions.get(uri, 0) + 1
        if version == 1:
            item = types.TextDocumentItem(uri, "", version, text)
            self._client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            which = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self._client.text_document_did_change(
                types.DidChangeTextDocumentParams(which, [change])
            )

    def close(self, name):
        del self._versions[uri := _uri(name)]
        which = types.TextDocumentIdentifier(uri)
        self._client.text_document_did_close(types.DidCloseTextDocumentParams(which))

    def marks(self, name, text=None):
        """The next diagnostics that are of the file's latest text, after sending this one."""
        if text is not None:
            self.send(name, text)
        while True:
            published = self._wait(self._published[_uri(name)].get)
            if published.version == self._versions.get(published.uri):
                return list(published.diagnostics)

    def actions(self, name, line, character):
        cursor = types.Position(line, character)
        asked = types.CodeActionParams(
            text_document=types.TextDocumentIdentifier(_uri(name)),
            range=types.Range(cursor, cursor),
            context=types.CodeActionContext([]),
        )
        return list(self._wait(self._client.text_document_code_action_async, asked))

    def run(self, action):
        asked = types.ExecuteCommandParams(action.command.command, action.command.arguments)
        self._wait(self._client.workspace_execute_command_async, asked)

    def _wait(self, call, *arguments):
        async def answer():
            return await asyncio.wait_for(call(*arguments), 60)

        return self._runner.run(answer())


def _converter():
    """lsprotocol takes an action that has a command for a bare command."""
    converter = default_converter()
    converter.register_structure_hook(
        types.Command | types.CodeAction, lambda raw, _: converter.structure(raw, types.CodeAction)
    )
    return converter


def _uri(name):
    return Path(name).absolute().as_uri()
