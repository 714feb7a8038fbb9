"""The checks: each subpackage examines one kind of subject, and `judging/` gives the verdicts."""
