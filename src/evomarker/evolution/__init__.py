"""Selection, variation and compiled evaluation, shared by the evolutionary learners."""
