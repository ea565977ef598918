"""The graph as Python, C, SQL and Excel. Users' text reaches them only in escaped literals and comments."""
