"""Python source becomes an ordered list of steps."""
