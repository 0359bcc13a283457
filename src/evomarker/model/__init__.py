"""The fitted model: steps, a scorer and outputs, with its card, file and exports."""
