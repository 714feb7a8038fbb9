"""`symcheck env`, and the checks of installed packages and of folders."""
