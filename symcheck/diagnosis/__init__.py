"""The engine: it offers failures to the causes, tries their fixes and sets the confidence."""
