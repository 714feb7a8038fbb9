"""Which library, object or release should have supplied a missing symbol."""
