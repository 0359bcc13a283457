"""Statistics that learners and evaluation share."""
