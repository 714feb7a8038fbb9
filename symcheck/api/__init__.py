"""The public functions, which run the stages in order."""
