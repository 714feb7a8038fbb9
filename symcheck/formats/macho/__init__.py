"""macOS' libraries, bundles and programs. The format is in Apple's mach-o/loader.h."""
