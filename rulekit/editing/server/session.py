"""Keeps the open files, and checks each one as it changes."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from rulekit.diagnostics import Diagnostic, as_arguments
from rulekit.editing.revision import Revision
from rulekit.editing.server.document import Document
from rulekit.editing.symbols import Symbols, symbols_of

#: Seconds without a keystroke before the slow checks start.
_PAUSE = 0.4
#: A text of more characters takes too long to build for each completion.
_LONG_TEXT = 50_000
_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}


class Session(LanguageServer):
    def __init__(self) -> None:
        # Every change is parsed whole anyway, so the editor may as well send the whole text.
        super().__init__("rulekit", version("rulekit-dsl"), text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}
        #: For each long file, its symbols at the last pause.
        self.recent_symbols: dict[str, Symbols] = {}
        self.was_shut_down = False
        self._checks: dict[str, asyncio.Task[None]] = {}
        # One thread each, so that mistakes never wait for findings, and the solver is never entered twice.
        self._for_mistakes, self._for_findings = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def document(self, identifier: lsp.TextDocumentIdentifier) -> Document:
        """One that is not open reads as empty, since the server opens no files."""
        return self.documents.get(identifier.uri) or Document(identifier.uri, "", None, "utf-16")

    def changed(self, uri: str) -> None:
        sent = self.workspace.get_text_document(uri)
        encoding = lsp.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value
        self._drop_check(uri)
        self.documents[uri] = document = Document(uri, sent.source, sent.version, encoding)
        if len(document.text) <= _LONG_TEXT:
            self.recent_symbols.pop(uri, None)
        self._checks[uri] = asyncio.create_task(self._check(document))

    def closed(self, uri: str) -> None:
        self._drop_check(uri)
        self.documents.pop(uri, None)
        self.recent_symbols.pop(uri, None)
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))

    def _drop_check(self, uri: str) -> None:
        """Work that is waiting never starts. Work that has started runs on, but nobody hears its result."""
        if check := self._checks.pop(uri, None):
            check.cancel()

    async def _check(self, document: Document) -> None:
        in_thread = asyncio.get_running_loop().run_in_executor
        try:
            revision = await in_thread(self._for_mistakes, Revision, document.text, document.source.name)
            self._publish(document, revision.mistakes)
            await asyncio.sleep(_PAUSE)
            if len(document.text) > _LONG_TEXT:
                self.recent_symbols[document.uri] = await in_thread(self._for_mistakes, symbols_of, document.text)
            if revision.rules is None:
                return
            findings, document.promises = await in_thread(
                self._for_findings, lambda: (revision.findings, revision.promises)
            )
        except Exception as error:  # silence would pass for a clean file
            logging.getLogger(__name__).exception("checking %s failed", document.uri)
            self._publish(document, [Diagnostic(f"rulekit could not check this file: {error!r}", code="failed")])
            return
        self._publish(document, findings)
        workspace = self.client_capabilities.workspace
        if document.promises and workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)

    def _publish(self, document: Document, found: list[Diagnostic]) -> None:
        document.diagnostics = found
        diagnostics = [as_diagnostic(document, one) for one in found]
        self.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        )


def as_diagnostic(document: Document, found: Diagnostic) -> lsp.Diagnostic:
    lines = (found.message, found.hint, f"try {as_arguments(found.case)}" if found.case else "")
    return lsp.Diagnostic(
        document.range(document.source.span_of(found)),
        "\n".join(filter(None, lines)),
        severity=_SEVERITIES[found.severity],
        code=found.code,
        source="rulekit",
    )
