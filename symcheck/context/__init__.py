"""What a rule is given: the file, wheel or logged error under diagnosis, and the shared session."""
