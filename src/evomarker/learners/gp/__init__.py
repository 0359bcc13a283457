"""What several of the evolutionary learners share."""
