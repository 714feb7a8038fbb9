"""Container images and tars of file trees, read in place. No member is written under its name."""
