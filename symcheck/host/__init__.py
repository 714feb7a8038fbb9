"""This machine's plumbing: its files, its processor, child processes and limits."""
