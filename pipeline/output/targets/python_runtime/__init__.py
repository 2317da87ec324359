"""The fixed part of every generated Python file. It is copied as text, so it uses only the standard library."""
