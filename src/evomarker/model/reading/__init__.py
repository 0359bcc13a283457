"""Reading a new patient: one set of rules, under which each cell is judged by itself."""
