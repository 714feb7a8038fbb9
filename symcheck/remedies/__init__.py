"""Changes become flags, commands and lines for build systems."""
