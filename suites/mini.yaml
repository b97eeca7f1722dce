# Bae et al.'s protocol on FC100 with three learners: bundled features, no download, no GPU.
name: mini
published: bae2024
seed: 0
episodes: 600
ways: 5
pool: 100    # unlabelled examples per class
queries: 15  # per class
datasets: [fc100]
learners: [protonet, anil, simpleshot]
shots: [1, 5]
stratification: [full, train, none]
selectors:
  - random
  - entropy
  - margin
  - least-confidence
  - coreset
  - dpp
  - typiclust
  - probcover
  - kmeans
  - kmeans++
  - gmm
  - maxherding
  - oracle-single
  - all-labels
