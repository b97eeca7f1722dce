# Every classifier of Bae et al. on FC100, by its quick recipe: about an hour on one core.
name: learners
published: bae2024
datasets: fc100
learners:
  - protonet
  - anil
  - simpleshot
  - maml: {recipe: quick}
  - metaoptnet: {recipe: quick}
  - baseline++: {recipe: quick}
stratification: [full, train]
selectors: [random, gmm]
