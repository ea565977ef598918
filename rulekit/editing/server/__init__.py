"""`rulekit lsp`: the Language Server Protocol, as a thin layer on `rulekit.editing`."""
