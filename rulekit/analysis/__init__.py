"""What can be said of a rule base by running it: explanations, checks, goals and scores."""
