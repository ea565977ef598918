"""Drafts a rule base from a table: which columns count, what they are called, and which kind of model suits."""
