"""A report as text, in colour, and in the formats that other tools read."""
