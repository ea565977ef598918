"""Results as text, diagrams and pages. Users' text is escaped here, and only here."""
