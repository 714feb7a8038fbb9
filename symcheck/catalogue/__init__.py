"""Which release of a framework or runtime exports which symbol."""
