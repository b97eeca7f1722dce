# Bae et al.'s appendix N: does it help to choose the supports of meta-training too?
name: training-pickers
datasets: fc100
learners:
  - protonet: {recipe: adagrad-5way, seeds: [0, 1, 2], picker: random}
  - protonet: {recipe: adagrad-5way, seeds: [0, 1, 2], picker: entropy}
  - protonet: {recipe: adagrad-5way, seeds: [0, 1, 2], picker: dpp}
  - protonet: {recipe: adagrad-5way, seeds: [0, 1, 2], picker: gmm}
shots: 5
stratification: full
selectors: [random, gmm]
