# What `alfbench submit` runs: bundled banks, with balanced and imbalanced pools.
# Any change but to `selectors` outdates every submission, so it goes with a new name.
name: leaderboard-1
seed: 0
episodes: 100
ways: 5
pool: 100     # unlabelled examples per class, on average
queries: 50   # per class: they cost little, and narrow the intervals
heldout: 0
datasets:
  - fc100
  - {name: fc100-imbalanced, images: fc100, imbalance: 1}
  - {name: mini-imagenet, learners: protonet}
  - {name: mini-imagenet-imbalanced, images: mini-imagenet, imbalance: 1, learners: protonet}
learners:
  - protonet
  - anil
  - simpleshot
  - {nearest-mean: {backbone: dinov2-small}}
shots: [1, 5]
stratification: train
selectors:    # the baselines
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
  - kernel-k-medoids
  - uherding
  - dcom
  - badge
  - activeft
  - lss
  - weighted-kmeans
  - learned-gain
