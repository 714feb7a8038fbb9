"""Where an installed file came from, and what its distribution requires."""
