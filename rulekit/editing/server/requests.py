"""Each request of the protocol, put to `rulekit.editing`."""

import re

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from rulekit.editing.completion import completions
from rulekit.editing.fixes import fix_for
from rulekit.editing.hover import hover
from rulekit.editing.layout import COLOURS, colours, formatting
from rulekit.editing.outline import Entry, outline
from rulekit.editing.rename.planning import RenameError, renamable, rename
from rulekit.editing.server.document import Document
from rulekit.editing.server.session import Session, as_diagnostic
from rulekit.editing.symbols import Use, symbols_of

_Item, _Symbol = lsp.CompletionItemKind, lsp.SymbolKind
_ITEM_KINDS = {"input": _Item.Variable, "output": _Item.Property, "constant": _Item.Constant}
_ITEM_KINDS |= {"term": _Item.EnumMember, "category": _Item.EnumMember, "option": _Item.Value}
_ITEM_KINDS |= {"keyword": _Item.Keyword, "function": _Item.Function}
_SYMBOL_KINDS = {"input": _Symbol.Variable, "output": _Symbol.Property, "constant": _Symbol.Constant}
_SYMBOL_KINDS |= {"term": _Symbol.EnumMember, "category": _Symbol.EnumMember}
_SYMBOL_KINDS |= {"model": _Symbol.Class, "promise": _Symbol.Boolean}
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>&!~|]")


def complete(session: Session, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    document = session.document(params.text_document)
    items = completions(document.text, document.offset(params.position), session.recent_symbols.get(document.uri))
    return [
        lsp.CompletionItem(
            item.label,
            kind=_ITEM_KINDS[item.kind],
            detail=item.detail or None,
            sort_text=f"{at:05}",
            # Editors match this with all that is replaced, an opening quote included.
            filter_text=f'"{item.label}"' if document.text[item.start : item.end][:1] == '"' else item.label,
            text_edit=lsp.TextEdit(document.range((item.start, item.end)), item.insert),
        )
        for at, item in enumerate(items)
    ]


def describe(session: Session, params: lsp.HoverParams) -> lsp.Hover | None:
    document = session.document(params.text_document)
    offset, paragraphs = document.offset(params.position), []
    if found := hover(document.text, offset):
        fence = "```" + "`" * found.declaration.count("`")
        paragraphs += [f"{fence}rules\n{found.declaration}\n{fence}", *map(_escaped, found.remarks)]
    for promise in document.promises:
        start, end = document.promise_span(promise.line)
        paragraphs += [_escaped(str(promise))] * (start <= offset <= end)
    contents = lsp.MarkupContent(lsp.MarkupKind.Markdown, "\n\n".join(paragraphs))
    return lsp.Hover(contents, document.range(found.span) if found else None) if paragraphs else None


def _escaped(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", text)


def promise_hints(session: Session, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    document = session.document(params.text_document)
    ends = ((document.position(document.promise_span(promise.line)[1]), promise) for promise in document.promises)
    return [
        lsp.InlayHint(end, promise.status, tooltip=promise.remark or None, padding_left=True)
        for end, promise in ends
        if params.range.start.line <= end.line <= params.range.end.line
    ]


def _uses_at(document: Document, position: lsp.Position) -> list[Use]:
    symbols = symbols_of(document.text)
    use = symbols.use_at(document.offset(position))
    return symbols.uses_of(use.symbol) if use else []


def definition(session: Session, params: lsp.DefinitionParams) -> lsp.Location | None:
    document = session.document(params.text_document)
    use = symbols_of(document.text).use_at(document.offset(params.position))
    return lsp.Location(document.uri, document.range(use.symbol.span)) if use else None


def references(session: Session, params: lsp.ReferenceParams) -> list[lsp.Location]:
    document = session.document(params.text_document)
    return [
        lsp.Location(document.uri, document.range(use.span))
        for use in _uses_at(document, params.position)
        if params.context.include_declaration or use.span != use.symbol.span
    ]


def _refusal(error: RenameError) -> JsonRpcException:
    return JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed.value)


def prepare_rename(session: Session, params: lsp.PrepareRenameParams) -> lsp.PrepareRenamePlaceholder:
    document = session.document(params.text_document)
    try:
        use = renamable(document.text, document.offset(params.position))
    except RenameError as error:
        raise _refusal(error) from None
    return lsp.PrepareRenamePlaceholder(document.range(use.span), use.symbol.name)


def rename_symbol(session: Session, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    document = session.document(params.text_document)
    try:
        renamed = rename(document.text, document.offset(params.position), params.new_name)
    except RenameError as error:
        raise _refusal(error) from None
    for remark in renamed.remarks:
        session.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, remark))
    return lsp.WorkspaceEdit({document.uri: list(map(document.text_edit, renamed.edits))})


def document_symbols(session: Session, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    document = session.document(params.text_document)

    def as_symbol(entry: Entry) -> lsp.DocumentSymbol:
        whole, name = document.range(entry.span), document.range(entry.name_span)
        children = list(map(as_symbol, entry.children))
        return lsp.DocumentSymbol(entry.name, _SYMBOL_KINDS[entry.kind], whole, name, entry.detail, children=children)

    return list(map(as_symbol, outline(document.text)))


def format_document(session: Session, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    document = session.document(params.text_document)
    return list(map(document.text_edit, formatting(document.text)))


def quick_fixes(session: Session, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    document = session.document(params.text_document)
    return [
        lsp.CodeAction(
            f"Change to {fix.text}",
            lsp.CodeActionKind.QuickFix,
            [as_diagnostic(document, mistake)],
            is_preferred=True,
            edit=lsp.WorkspaceEdit({document.uri: [document.text_edit(fix)]}),
        )
        for mistake in document.diagnostics
        if params.range.start.line <= mistake.line - 1 <= params.range.end.line
        and (fix := fix_for(document.source, mistake))
    ]


def all_tokens(session: Session, params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    document = session.document(params.text_document)
    return _tokens(document, 0, len(document.text))


def tokens_in_range(session: Session, params: lsp.SemanticTokensRangeParams) -> lsp.SemanticTokens:
    document = session.document(params.text_document)
    start_of = document.source.start_of
    return _tokens(document, start_of(params.range.start.line + 1), start_of(params.range.end.line + 2))


def _tokens(document: Document, start: int, end: int) -> lsp.SemanticTokens:
    """Five numbers for each, with its place counted from the token before."""
    data: list[int] = []
    last_line = last_column = 0
    for span, colour in colours(document.text, (start, end)):
        line, column = document.line_and_column(span[0])
        step = column - last_column if line == last_line else column
        data += (line - last_line, step, document.width(*span), COLOURS.index(colour), 0)
        last_line, last_column = line, column
    return lsp.SemanticTokens(data)
