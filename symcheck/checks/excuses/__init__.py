"""Failures that do not count. `excuse.py` applies an excuse; the other files give the reasons."""
