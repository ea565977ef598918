"""A document as a list of blocks, and its printers: HTML, PDF, Markdown and LaTeX."""
