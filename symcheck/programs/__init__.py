"""Python source is evaluated, without being run, and becomes an ordered list of steps."""
