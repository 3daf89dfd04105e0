# The studies that `snakemake --cores N` runs. Edit and rerun: only what changed is computed.
# docs/configuration.md lists every key.
# yaml-language-server: $schema=docs/config.schema.json

seed: 0                                  # the root of every random stream

studies:
  # The paper's Figure 2: two normal classes whose means differ in s of p coordinates.
  figure2:
    title: Effect of sparsity, at the paper's shared penalty
    model: isotropic
    p: 512
    s: [4, 16, 64]
    n: {from: 25, to: 400, step: 25}     # rows per class
    seeds: 20
    target_error: 0.25
    estimators:
      gen-thresh: {method: thresholded_means, penalty: {rate: 1}}   # 1 · sqrt(log p / n)
      logistic: {method: logistic, penalty: {rate: 1}}

  # The same draws, tuned fairly. A logistic penalty of λ acts like a threshold of 4λ on the means.
  figure2_tuned:
    title: Effect of sparsity, with fair tuning
    model: isotropic
    p: 512
    s: [4, 16, 64]
    n: {from: 25, to: 400, step: 25}
    seeds: 20
    target_error: 0.25
    estimators:
      gen-thresh: {method: thresholded_means, penalty: {rate: 1}}
      logistic-quarter: {method: logistic, penalty: {rate: 0.25}}
      gen-thresh-cv: {method: thresholded_means, penalty: cv}
      logistic-cv: {method: logistic, penalty: cv}

  # Do the errors of estimation depend on n, p and s only through n / (s log p)?
  rates:
    title: Rates of estimation and support recovery
    model: isotropic
    p: [64, 256, 1024]
    s: [4, 16]
    n: {from: 50, to: 3200, factor: 2}
    seeds: 10
    estimators:
      raw-means: {method: thresholded_means, penalty: 0}
      gen-thresh: {method: thresholded_means, penalty: plugin}
      logistic: {method: logistic, penalty: {rate: 0.5}}
