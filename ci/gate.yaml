# The suite of alfbench's own gate: selectors and oracles on bundled features.
name: gate
episodes: 300
pool: 40
datasets: [fc100]
learners: [protonet]
shots: [1, 3]
stratification: [full, train]
selectors:
  - random
  - entropy
  - margin
  - least-confidence
  - coreset
  - modified-coreset
  - dpp
  - typiclust
  - probcover
  - kmeans
  - kmeans++
  - gmm
  - maxherding
  - oracle-single
  - oracle-batch
  - oracle-swap
  - oracle-pool
  - all-labels
