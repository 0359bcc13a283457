"""Blocks of a report, drawn as a page or printed in a terminal."""
