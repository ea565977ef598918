"""One function for each kind of model, which states its maths again on the graph."""
