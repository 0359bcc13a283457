"""Scorers that are arrays of numbers rather than expressions, one to a module."""
