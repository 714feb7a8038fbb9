"""The headers and the link inputs of a compiler command."""
