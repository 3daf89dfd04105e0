# Who wins where: the rank of the dense part that both networks share, against the number of changed edges.
# snakemake --cores 2 --configfile examples/network_density.yaml

seed: 0

studies:
  network_density:
    title: Density of the shared network against the size of the difference
    model: gmrf
    params:
      dense_rank: [0, 1, 2, 5, 10, 20]
      dense_strength: 30
    p: 40
    s: [2, 4, 8, 16]
    n: 160
    seeds: 20
    estimators:
      generative: {method: thresholded_precisions, penalty: cv}
      logistic: {method: logistic, penalty: cv}
      dtrace: {method: dtrace, penalty: cv}
