"""`symcheck repair`: patches a file or a wheel."""
