# Bae et al.'s appendix K: 25 labels, five at a time. MAML's features change with each round.
name: sequential
datasets: fc100
learners:
  - protonet
  - maml: {recipe: quick}
shots: 5
per_round: 5
selectors: [random, entropy, margin, coreset, typiclust, probcover, gmm]
