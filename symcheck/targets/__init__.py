"""Makes a `Target`: by discovery, from a sysroot, or as a stand-in for a wheel's tag."""
