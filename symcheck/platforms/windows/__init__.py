"""Windows: its loader, its DLLs and its words."""
