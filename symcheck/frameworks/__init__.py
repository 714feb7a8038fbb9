"""One file of facts for each framework: what its import loads, and how to build against it."""
