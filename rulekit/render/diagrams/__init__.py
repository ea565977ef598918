"""Graphviz diagrams that fit a page."""
