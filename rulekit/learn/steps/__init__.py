"""One module a step, holding a function of the same name. Growing steps take a Job, tuning steps a Tuning."""
