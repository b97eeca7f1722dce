"""Training a learner's backbone, and embedding images with it."""
