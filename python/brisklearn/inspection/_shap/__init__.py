"""SHAP values.

A *player* is one of the user's columns. ``players`` gives, for each column of a matrix that a model
reads, the player that it was made from. Columns of one player are known or unknown together.
"""
