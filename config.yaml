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
    claims: [generative_l2_rate, generative_linf_rate, thresholding_repairs_l2]
    model: isotropic
    p: [64, 256, 1024]
    s: [4, 16]
    n: {from: 50, to: 3200, factor: 2}
    seeds: 10
    estimators:
      raw-means: {method: thresholded_means, penalty: 0}
      gen-thresh: {method: thresholded_means, penalty: plugin}
      logistic: {method: logistic, penalty: {rate: 0.5}}

  # The logistic rates set in far later than those above. Cell counts reach any n at no cost.
  rates_logistic:
    title: Rates of logistic regression at large n
    claims: [discriminative_l2_rate, discriminative_linf_rate]
    model: bernoulli
    params: {effect: 0.5}
    p: [6, 10]
    s: [1, 2, 4]
    n: {from: 1e3, to: 1e7, factor: 10}
    seeds: 20
    draw: statistics
    bounds: {statements: []}
    estimators:
      logistic: {method: logistic, penalty: {rate: 1}, options: {tol: 1e-8}}

  # Burn-in as the paper defines it: the n from which a rate holds. Each coefficient is 0.5, whatever s is.
  burn_in:
    title: The n from which each rate holds
    claims: [generative_rate_onset, discriminative_rate_onset]
    model: isotropic
    params: {distance: sqrt(s) / 2}
    p: 32
    s: [1, 16]
    n: {from: 12, to: 24576, factor: 2}
    seeds: 60
    bounds: {statements: []}
    estimators:
      raw-means: {method: thresholded_means, penalty: 0}
      gen-thresh: {method: thresholded_means, penalty: {rate: 2}}
      logistic: {method: logistic, penalty: {rate: 0.5}}

  # The experiment that the paper predicts: four edges differ between two chains, alone (rank 0) or made dense.
  networks:
    title: Differential networks, sparse and dense
    model: gmrf
    params: {dense_rank: [0, 10], dense_strength: 30}
    p: 40
    s: 4
    n: [80, 160, 320]
    seeds: 20
    estimators:
      generative: {method: thresholded_precisions, penalty: cv}
      fused: {method: fused_precisions, penalty: cv}                # generative, with the two fits tied together
      logistic: {method: logistic, penalty: cv}                     # on the products x_j x_k
      dtrace: {method: dtrace, penalty: cv}

  # The same draws, with each method at the penalties that bring it closest to the true difference.
  networks_oracle:
    title: Differential networks, each method at its best penalty
    model: gmrf
    params: {dense_rank: [0, 10], dense_strength: 30}
    p: 40
    s: 4
    n: 160
    seeds: 20
    estimators: &oracles
      generative: {method: thresholded_precisions, penalty: {oracle: l2_error}}
      fused: {method: fused_precisions, penalty: {oracle: l2_error}}
      logistic: {method: logistic, penalty: {oracle: l2_error}}
      dtrace: {method: dtrace, penalty: {oracle: l2_error}}

  # The paper's prediction is about the degree. One rho keeps the difference the same size on every graph.
  networks_degree:
    title: Differential networks as the degree grows
    claims: [degree_networks]
    model: gmrf
    params: {graph: random, mean_degree: [1, 4, 12], rho: 0.17}
    p: 24
    s: 4
    n: 240
    seeds: 20
    bounds: {statements: []}
    estimators: *oracles

  # The theorems' premises begin to hold at n of 1e4 to 1e10, so these draw sufficient statistics in place of rows.
  bounds_isotropic:
    title: Bounds for the isotropic loss
    model: isotropic
    p: 64
    s: 4
    n: {from: 10, to: 1e6, points: 11}
    seeds: 20
    draw: statistics
    bounds: {costly: true}
    estimators:
      means: {method: thresholded_means, penalty: 0}
      thresholded: {method: thresholded_means, penalty: {rate: 20}}

  bounds_logistic:
    title: Bounds for logistic regression and naive Bayes on binary features
    model: bernoulli
    p: 8
    s: 2
    n: {from: 100, to: 1e10, points: 17}
    seeds: 20
    draw: statistics
    bounds: {costly: true}
    estimators:
      naive Bayes: {method: naive_bayes, penalty: 1}
      logistic: {method: logistic, penalty: 0, options: {tol: 1e-10}}
      l1 logistic: {method: logistic, penalty: {rate: 4}, options: {tol: 1e-10}}

  bounds_gmrf:
    title: Bounds for the GMRF and D-trace losses
    model: gmrf
    params: {rho: 0.1}
    p: 8
    s: 2
    n: {from: 1000, to: 1e11, points: 17}
    seeds: 20
    draw: statistics
    bounds: {costly: true}
    estimators:
      inverses: {method: thresholded_precisions, penalty: 0, options: {class_penalty: 0}}
      graphical lasso: {method: thresholded_precisions, penalty: {rate: 80}, options: {class_penalty: {rate: 30}, tol: 1e-10}}
      D-trace: {method: dtrace, penalty: {rate: 40}, options: {tol: 1e-10}}

  bounds_poisson:
    title: Bounds for naive Bayes on counts
    model: poisson
    p: [8, 512]
    s: 4
    n: {from: 10, to: 1e6, points: 11}
    seeds: 20
    draw: statistics
    bounds: {costly: true}
    estimators:
      naive Bayes: {method: naive_bayes, penalty: 1}

  bounds_separability:
    title: How separable each loss is
    model: isotropic
    p: [32, 64, 128]
    s: [1, 2, 4, 8, 16, 32]
    n: 200
    seeds: 2
    bounds: {survey: true}
    estimators:
      means: {method: thresholded_means, penalty: plugin}

  # The classic pair when the generative model is right: how fast does each reach the Bayes error as p grows?
  naive_bayes:
    title: Naive Bayes is right
    model: bernoulli
    p: [16, 64, 256]
    s: 16
    n: {from: 8, to: 1024, factor: 2}
    seeds: 20
    target_error: 0.2
    estimators:
      naive Bayes: {method: naive_bayes}
      ridge logistic: {method: logistic, penalty: cv, options: {l1_ratio: 0}}
      thresholded means: {method: thresholded_means, penalty: cv, options: {standardize: true}}
      l1 logistic: {method: logistic, penalty: cv}

  # With correlated features the curves cross, and each flattens at its closed-form limit.
  # LDA is the generative model that is right, so what naive Bayes loses is not lost by being generative.
  misspecified:
    title: Naive Bayes is wrong
    model: correlated
    params: {rho: [0.1, 0.3]}
    p: 40
    s: 10
    n: {from: 8, to: 2048, factor: 2}
    seeds: 30
    estimators:
      naive Bayes: {method: naive_bayes}
      LDA: {method: lda, penalty: cv}
      ridge logistic: {method: logistic, penalty: cv, options: {l1_ratio: 0}}

  # A real table, which scikit-learn ships. For your own, give its path.
  real_data:
    title: Naive Bayes and LDA against logistic regression on breast cancer biopsies
    table: {path: "sklearn:breast_cancer", label: diagnosis}
    train_size: [10, 20, 40, 80, 160, 320, 455]     # training rows in all
    seeds: 50
    estimators:
      naive Bayes: {method: naive_bayes}
      LDA: {method: lda, penalty: cv}
      ridge logistic: {method: logistic, penalty: {per_row: 1}, options: {l1_ratio: 0}}
