"""Other tools' rule bases. Each format reads and writes a `System`; `importing` and `exporting` do the rest."""
