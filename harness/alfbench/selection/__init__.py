"""`alfbench select`: which of a user's own unlabelled examples to label next."""
