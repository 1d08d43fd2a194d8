"""The input door: data is checked and converted here, once, and goes on as arrays."""
