# Bae et al.'s Figure 8: one large pool, self-supervised features, and a few labels in all.
#
# SimCLR is trained on FC100's training images, so it has seen neither the pool nor the queries.
name: low-budget
episodes: 20
datasets: {name: cifar10, split: all}
ways: 10
pool: 1000
queries: 200
learners:
  - simclr: {recipe: quick, trained_on: fc100, head: logistic, name: simclr+logistic}
shots: [1, 2, 3, 5]
selectors: [random, entropy, margin, coreset, typiclust, probcover, kmeans++, gmm, maxherding]
