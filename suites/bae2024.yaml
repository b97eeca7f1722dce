# Bae et al.'s grid, with their training recipes: days on one GPU. Try --dry-run first.
#
# The run trains whatever is missing. Bring the images first, with `alfbench data import NAME PATH`.
# To shorten a training, give its learner `updates`.
name: bae2024
published: bae2024
episodes: 600
pool: 100
queries: 15
shots: [1, 5]
stratification: [full, train, none]
learners:
  - protonet: {recipe: paper}
  - maml: {recipe: paper, transductive: true, name: maml}
  - anil: {recipe: paper, transductive: true, name: anil}
  - simpleshot: {recipe: paper}
datasets:
  - mini-imagenet
  - name: fc100
    learners:
      - protonet: {recipe: paper}
      - metaoptnet: {recipe: paper}
  - name: tiered-imagenet
    learners:
      - anil: {recipe: paper, transductive: true, name: anil}
  - name: cub
    pool: all
    learners:
      - baseline++: {recipe: paper}
      - anil: {recipe: paper, transductive: true, trained_on: mini-imagenet, name: anil-from-mini-imagenet}
selectors:
  - random
  - entropy
  - margin
  - entropy-prior-head
  - margin-prior-head
  - dpp
  - coreset
  - typiclust
  - probcover
  - kmeans
  - kmeans++
  - gmm
