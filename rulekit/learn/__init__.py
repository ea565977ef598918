"""A model and a table in, a new model out. Nothing here sees text."""
