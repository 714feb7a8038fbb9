"""A report in colour, and in the formats that other tools read."""
