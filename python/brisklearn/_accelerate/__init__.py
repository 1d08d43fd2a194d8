"""Runs scikit-learn's own classes and functions on our engines, by replacing their methods.

The files here are the mechanism, and import neither NumPy nor scikit-learn before the program does.
Each folder holds one family's adapters. Its ``__init__`` only lists what they replace, and an
adapter's module is imported at its first call.
"""
