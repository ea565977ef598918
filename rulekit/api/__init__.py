"""The public objects. The commands call only these."""
