"""Writes the files of `RuleBase.report` and `RuleBase.plot`."""
