"""`symcheck explain`: diagnoses the errors in a log or an exception."""
