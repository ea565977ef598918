"""Settles questions about every case at once, in exact arithmetic. Whatever it cannot follow, it takes as free."""
