"""One case in words and tables, for the terminal, diagrams and sheets alike."""
