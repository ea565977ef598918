"""Says what the server can do, and runs it on standard input and output."""

import logging
import os
import sys

from lsprotocol import types as lsp

from rulekit.editing.layout import COLOURS
from rulekit.editing.server import requests
from rulekit.editing.server.session import Session

_LEGEND = lsp.SemanticTokensLegend(COLOURS, [])


def _opened_or_changed(
    session: Session, params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams
) -> None:
    session.changed(params.text_document.uri)


def _closed(session: Session, params: lsp.DidCloseTextDocumentParams) -> None:
    session.closed(params.text_document.uri)


def _shut_down(session: Session, _: None) -> None:
    session.was_shut_down = True


#: Each method, with its handler and its options.
_FEATURES = (
    (lsp.TEXT_DOCUMENT_DID_OPEN, _opened_or_changed, None),
    (lsp.TEXT_DOCUMENT_DID_CHANGE, _opened_or_changed, None),
    (lsp.TEXT_DOCUMENT_DID_CLOSE, _closed, None),
    (lsp.SHUTDOWN, _shut_down, None),
    (lsp.TEXT_DOCUMENT_COMPLETION, requests.complete, lsp.CompletionOptions([".", "{"])),
    (lsp.TEXT_DOCUMENT_HOVER, requests.describe, None),
    (lsp.TEXT_DOCUMENT_INLAY_HINT, requests.promise_hints, None),
    (lsp.TEXT_DOCUMENT_DEFINITION, requests.definition, None),
    (lsp.TEXT_DOCUMENT_REFERENCES, requests.references, None),
    (lsp.TEXT_DOCUMENT_PREPARE_RENAME, requests.prepare_rename, None),
    (lsp.TEXT_DOCUMENT_RENAME, requests.rename_symbol, None),
    (lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, requests.document_symbols, None),
    (lsp.TEXT_DOCUMENT_FORMATTING, requests.format_document, None),
    (lsp.TEXT_DOCUMENT_CODE_ACTION, requests.quick_fixes, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])),
    (lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, requests.all_tokens, _LEGEND),
    (lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, requests.tokens_in_range, _LEGEND),
)


def serve() -> None:
    logging.basicConfig(level=logging.ERROR)
    session = Session()
    for method, handler, options in _FEATURES:
        session.feature(method, options)(handler)  # pygls passes the session, going by the annotation
    # Anything that a library prints would corrupt the protocol.
    protocol, sys.stdout = sys.stdout.buffer, sys.stderr
    session.start_io(stdout=protocol)
    # A normal exit would wait for any check that is still running, and there is nothing to save.
    os._exit(0 if session.was_shut_down else 1)
