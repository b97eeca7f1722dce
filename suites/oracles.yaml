# How much room is there? Selectors and every oracle, five labels at a time, on bundled features.
name: oracles
episodes: 600
ways: 5
pool: 100
queries: 15
per_round: 5
spearman: 5  # random labels per class from which scores are compared with the oracle's
datasets:
  - fc100
  - {name: fc100-imbalanced, images: fc100, imbalance: 2}
learners: [protonet]
shots: [5]
stratification: [train]
selectors:
  - random
  - entropy
  - margin
  - least-confidence
  - coreset
  - modified-coreset
  - typiclust
  - kmeans++
  - gmm
  - maxherding
  - oracle-single
  - oracle-batch
  - oracle-swap
  - oracle-pool
  - all-labels
