"""Text to syntax and back: parsing, printing, formatting and splicing."""
