"""The selectors, learners and backbones that come with alfbench."""
