"""ELF, as elf(5) and the GNU extensions define it."""
