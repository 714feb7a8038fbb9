"""Patterns for the symbols of libraries that several systems have."""

ZLIB = (
    r"((in|de)flate([A-Z]\w*)?|gz[a-z]+(64|_[rw]?)?|zError|zlib[A-Z]\w+|get_crc_table"
    r"|(crc|adler)32(_z|_combine\w*)?|(un)?compress(2|Bound)?(_z)?)$"
)
