# How the tuning of the generative estimator decides the comparison, on the designs of the study `networks`.
# snakemake --cores 2 --configfile examples/network_tuning.yaml

seed: 0

studies:
  networks_tuning:
    title: Tuning for the difference, or for each class
    model: gmrf
    params: {dense_rank: [0, 10], dense_strength: 30}
    p: 40
    s: 4
    n: 160
    seeds: 20
    estimators:
      for-difference: {method: thresholded_precisions, penalty: cv}
      for-likelihood: {method: thresholded_precisions, penalty: cv, options: {class_penalty: likelihood}}
      plug-in: {method: thresholded_precisions, penalty: plugin}
      logistic: {method: logistic, penalty: cv}
