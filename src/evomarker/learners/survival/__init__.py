"""Learners of the time to an event, which use all follow-up."""
