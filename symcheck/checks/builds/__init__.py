"""`symcheck build`: runs the user's build, checks what it links, and corrects its compiler calls."""
