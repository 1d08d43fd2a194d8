"""The input door: data is checked and converted here, once, and goes on as arrays."""

# Stored models name this record by the package.
from brisklearn._input.table import Schema as Schema
