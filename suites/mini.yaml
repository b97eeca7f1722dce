# Bae et al.'s protocol on FC100 with ProtoNet: bundled features, no download, no GPU.
name: mini
seed: 0
episodes: 600
ways: 5
pool: 100    # unlabelled examples per class
queries: 15  # per class
datasets: [fc100]
learners: [protonet]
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
