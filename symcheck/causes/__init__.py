"""One file for each cause: how it is found in files and in logs, its fix, and its help page."""
