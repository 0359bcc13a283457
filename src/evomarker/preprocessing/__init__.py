"""What is done to markers before a learner sees them, each written once."""
