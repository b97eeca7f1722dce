# Bae et al.'s appendix G: ProbCover's purity and accuracy against its radius. No download.
name: probcover-radius
datasets: {name: fc100, split: val}  # a radius may be chosen from this, so not the test classes
learners: protonet
selectors:
  - random
  - probcover
  - probcover: {radius: [0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.9]}
