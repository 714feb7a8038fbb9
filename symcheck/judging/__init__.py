"""The only code that sets a verdict or changes a severity."""
