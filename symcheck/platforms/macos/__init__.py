"""macOS: dyld, its libraries and its words. Names in brackets are functions of dyld-1378."""
