"""Renaming that changes no answer. `planning` makes the edits, and `checks` rebuilds the text to be sure of them."""
