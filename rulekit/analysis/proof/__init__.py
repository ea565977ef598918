"""Puts questions about a rule base to the prover, and tries each case that it finds on the engine."""
