"""Linux, with glibc or musl."""
