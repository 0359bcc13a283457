# Panels are searched by the offspring-selection GA, and nothing else is tuned.
name: ga
