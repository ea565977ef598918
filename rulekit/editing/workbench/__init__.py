"""`rulekit edit`. The `panels` show what the other modules work out, and those know nothing of the page."""
