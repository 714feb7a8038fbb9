"""Questions that the causes ask about a file, a wheel or a log, grouped by subject."""
