"""Other tools' rule bases. Each format reads into a `System` and writes one; `importing` and `exporting` do the rest."""
