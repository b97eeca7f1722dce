# Pezeshkpour et al.'s in-domain grid: one random label per class, then one label at a time.
# Its out-of-domain half needs Simple CNAPS, which alfbench does not have.
#
# Train its three ProtoNets first. To use images that you have, give these commands and the run
# `--data FOLDER`, a torchvision root with all three sets.
#   alfbench train protonet cifar10 --recipe adagrad-5way
#   alfbench train protonet svhn --recipe adagrad-5way
#   alfbench train protonet cifar100 --recipe adagrad-10way
name: pezeshkpour2020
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
