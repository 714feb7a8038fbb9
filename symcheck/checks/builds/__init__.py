"""`symcheck build`: runs a build, checks what it links, and corrects its compiler calls."""
