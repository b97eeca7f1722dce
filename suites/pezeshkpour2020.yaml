# Pezeshkpour et al.'s grid: one random label per class, then one label at a time. It wants a GPU.
#
# Train its three ProtoNets first; the run trains Simple CNAPS, on miniImageNet. To use images that
# you have, see `alfbench data import`.
#   alfbench train protonet cifar10 --recipe adagrad-5way
#   alfbench train protonet svhn --recipe adagrad-5way
#   alfbench train protonet cifar100 --recipe adagrad-10way
name: pezeshkpour2020
published: pezeshkpour2020
episodes: 50  # the paper averages 10
initial: 1
per_round: 1
spearman: 5
pool: 2000
queries: 1000
datasets:
  - {name: cifar10, ways: 2}
  - {name: svhn, ways: 2}
  - {name: cifar100, ways: 10, pool: 400, queries: 100}
  # Out of domain, every round embeds the pool anew, so pools are small and the oracle approximate.
  - &out-of-domain
    name: cifar10
    split: all
    ways: 10
    pool: 50
    queries: 20
    learners:
      - simple-cnaps: {recipe: paper, trained_on: mini-imagenet, name: simple-cnaps}
      - mahalanobis: {backbone: resnet18-84}
    selectors: [random, entropy, margin, least-confidence, coreset, modified-coreset, oracle-approximate, all-labels]
  - {<<: *out-of-domain, name: svhn}
  - {<<: *out-of-domain, name: cifar100, ways: 100, pool: 20, queries: 5, spearman: 0, selectors: [random, margin, all-labels]}
learners: [protonet]
shots: [10]
stratification: [train]
selectors:
  - random
  - entropy
  - margin
  - least-confidence
  - coreset
  - modified-coreset
  - oracle-single
  - oracle-batch
  - all-labels
