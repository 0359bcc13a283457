"""Expressions over named markers: nodes, operators, simplifying and printing."""
