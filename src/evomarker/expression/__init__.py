"""The one form of a fitted model: evaluate, simplify, print, save, export."""
