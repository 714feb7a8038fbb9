"""Windows' DLLs and programs. The format is in Microsoft's "PE Format"."""
