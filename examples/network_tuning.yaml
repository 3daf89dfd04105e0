# How the tuning of the generative estimator decides the comparison, on the designs of the study `networks`.
# snakemake --cores 2 --configfile examples/network_tuning.yaml

seed: 0

studies:
  # Each method at the penalties that bring it closest to the true difference.
  networks_oracle:
    title: Differential networks, each method at its best penalty
    model: gmrf
    params: {dense_rank: [0, 10], dense_strength: 30}
    p: 40
    s: 4
    n: 160
    seeds: 20
    estimators:
      generative: {method: thresholded_precisions, penalty: {oracle: l2_error}}
      logistic: {method: logistic, penalty: {oracle: l2_error}}
      dtrace: {method: dtrace, penalty: {oracle: l2_error}}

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
