"""Text in files: lines, JSON lines, tables, word lists, and writes that are whole or absent."""
