"""One module for each cause: its detection, message, fix and help text."""
