"""From a rule base to the graph. Tests hold it to the engine, which it must agree with on every case."""
