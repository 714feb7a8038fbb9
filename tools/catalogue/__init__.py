"""Makes the catalogue from released packages. It needs the `catalogue` extra, and a network."""
