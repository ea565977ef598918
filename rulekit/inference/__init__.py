"""Arrays in; answers, gradients and a trace out."""
