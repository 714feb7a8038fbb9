"""`symcheck fix`, `symcheck flags` and `--in-build`: help with one step of a build."""
