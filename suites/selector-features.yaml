# Bae et al.'s Tables 13 and 14: selectors on the learner's features, and on self-supervised ones.
name: selector-features
published: bae2024
datasets: fc100
learners: protonet
stratification: [full, train, none]
selectors: [random, typiclust, probcover]
selector_features:
  - learner
  - simclr: {recipe: quick}  # `paper` on a GPU
