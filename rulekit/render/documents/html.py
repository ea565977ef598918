"""A document as one self-contained HTML page. Only what this module draws or highlights is marked as safe."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter

from rulekit.diagnostics import printable
from rulekit.language.highlight import RulesLexer
from rulekit.render.documents.blocks import Document, Drawing, Listing
from rulekit.render.page import SMALLEST_PRINT, USUAL_WIDTH, svg_element

#: A phone of 390 pixels leaves so many for a diagram, whose text must have at least so many.
_PHONE_WIDTH, _SMALLEST_ON_A_PHONE = 366, 9
#: A phone and a page have room for a table of so many characters, in which a longer word than this may be broken.
_PHONE_CHARACTERS, _PAGE_CHARACTERS, _LONGEST_WORD = 56, 80, 16


def _inline(drawing: Drawing) -> Markup:
    """Without the comments, titles and ids of Graphviz and matplotlib, which would repeat from one to the next."""
    text = svg_element(drawing.render(".svg"))
    return Markup(re.sub(r'<!--.*?-->\n?|<title>.*?</title>\n?|(?<=<g) id="[^"]*"', "", text))


def _highlighted(listing: Listing) -> Markup:
    formatter = HtmlFormatter(linenos="inline", linenostart=listing.start)
    return Markup(highlight("\n".join(listing.lines), RulesLexer(stripnl=False), formatter))


@cache
def _template() -> Template:
    environment = Environment(loader=PackageLoader("rulekit.render", "documents"), autoescape=True, trim_blocks=True)
    environment.globals.update(
        sort_of=lambda block: type(block).__name__,
        for_phones=lambda table: table.within(_PHONE_CHARACTERS, _LONGEST_WORD),
        for_pages=lambda table: table.within(_PAGE_CHARACTERS, _LONGEST_WORD),
        has_long_word=lambda text: any(len(word) > _LONGEST_WORD for word in text.split()),
        inline=_inline,
        for_phone=lambda figure: _inline(figure.draw(_PHONE_WIDTH, _SMALLEST_ON_A_PHONE)),
        for_paper=lambda figure: _inline(figure.draw(USUAL_WIDTH, SMALLEST_PRINT)),
        highlighted=_highlighted,
    )
    return environment.get_template("page.html")


def html_of(document: Document) -> bytes:
    return printable(_template().render(document=document)).encode("utf-8", "replace")
