# Regression from two context points, on alfbench's own pose set: about 15 minutes on one core.
#
# For Bae et al.'s sets, put `distractor` with `cnp`, or `shapenet1d` with `anp`, in its place.
name: regression
datasets:
  - {name: alfbench-pose, split: intra}  # new objects of the training categories
  - alfbench-pose                        # new categories
learners:
  - cnp: {recipe: quick}
  - anp: {recipe: quick}
  - context-mean: {backbone: pixels, name: context-mean}
pool: 16
queries: 10
shots: 2
selectors: [random, dpp, coreset, typiclust, probcover, kmeans++, gmm, maxherding, oracle-single, oracle-pool]
