"""Moments, links, design matrices and distance metrics: one of each."""
