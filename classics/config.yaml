# Published results, each set against its formula. `make classics` runs them; then open classics/results/index.html.
# docs/classics.md says what each one checks.
# yaml-language-server: $schema=../docs/config.schema.json

seed: 13945438                           # first used after the checks and their ranges were fixed

x-no-bounds: &no-bounds {statements: []}
x-sparse-rivals: &sparse-rivals
  sparse LDA: {method: sparse_lda, penalty: cv}
  l1 logistic: {method: logistic, penalty: cv}
  LDA: {method: lda, penalty: cv}
  shrunken centroids: {method: shrunken_centroids, penalty: cv}

studies:
  efron:
    title: Efron's efficiency of logistic regression against LDA
    known_answer: efron
    model: isotropic
    params: {distance: [1, 2, 3, 4]}
    p: 10
    s: 10
    n: 4000
    seeds: 800
    bounds: *no-bounds
    estimators:
      LDA: {method: lda, penalty: 0}
      logistic: {method: logistic, penalty: 0}

  raudys:
    title: Raudys's errors of the nearest mean and of LDA
    known_answer: raudys
    model: isotropic
    params: {distance: [2, 3]}
    p: 100
    s: 100
    n: [70, 100, 200, 500]
    seeds: 300
    bounds: *no-bounds
    estimators:
      nearest mean: {method: thresholded_means, penalty: 0}
      LDA: {method: lda, penalty: 0}

  candes_sur:
    title: Where the logistic estimate stops existing, after Candès and Sur
    known_answer: candes_sur
    model: isotropic
    params: {distance: [1, 2, 3]}
    p: 100
    s: 100
    n: {from: 65 + 25 * distance ** 2, to: 100 + 48 * distance ** 2, points: 9}
    seeds: 50
    bounds: *no-bounds
    estimators:
      logistic: {method: logistic, penalty: 0}

  # Every feature repeats one signal. The two halves are studies apart, since one needs many seeds and the other rows.
  ng_jordan_bayes: &ng-jordan
    title: Ng and Jordan's log p rows for naive Bayes
    known_answer: ng_jordan
    model: correlated
    params: {rho: 0.5, distance: 1}
    p: [16, 64, 256, 1024]
    s: p
    n: [2, 3, 4, 5, 6, 8, 12]
    seeds: 200
    target_error: 0.36
    bounds: *no-bounds
    estimators:
      naive Bayes: {method: naive_bayes}
      ridge logistic: {method: logistic, penalty: p / 4, options: {l1_ratio: 0}}

  ng_jordan_logistic:
    <<: *ng-jordan
    title: Ng and Jordan's p rows for logistic regression
    p: [64, 256, 1024]
    n: [2 * p, 5 * p // 2, 3 * p, 4 * p]
    seeds: 8
    estimators:
      logistic: {method: logistic, penalty: 0, options: {tol: 1e-4}}

  mai_zou_yuan:
    title: The first design of Mai, Zou and Yuan
    known_answer: mai_zou_yuan
    model: correlated
    params: {structure: chain, rho: 0.5, coefficients: [1.668, 0.834, 0, 0, 1.112]}   # 0.556 · (3, 1.5, 0, 0, 2)
    p: 400
    s: 3
    n: [25, 50, 100]
    seeds: 30
    bounds: *no-bounds
    estimators: *sparse-rivals

  cai_liu_equal: &cai-liu
    title: The design of Cai and Liu, with equal correlations
    known_answer: cai_liu
    model: correlated
    params: {structure: equal, rho: 0.5, mean_difference: &ten-ones [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}
    p: 100
    s: 10
    n: [50, 100, 200]
    seeds: 30
    bounds: *no-bounds
    estimators: *sparse-rivals

  cai_liu_chain:
    <<: *cai-liu
    title: The design of Cai and Liu, on a chain
    params: {structure: chain, rho: 0.8, mean_difference: *ten-ones}

  # No known answers from here on: these are the studies too long for `make`.

  # In the study burn_in, more coefficients also mean classes farther apart. This tells the two causes apart.
  burn_in_causes:
    title: What delays the rate of logistic regression
    model: isotropic
    params: {distance: [0.5, 2]}
    p: 32
    s: [1, 16]
    n: {from: 12, to: 24576, factor: 2}
    seeds: 20
    bounds: *no-bounds
    estimators:
      logistic: {method: logistic, penalty: {rate: 0.5}}

  # The direct methods' best case: half of the directions of the shared network are dense.
  networks_denser:
    title: Differential networks with a dense part of high rank
    model: gmrf
    params: {dense_rank: 20, dense_strength: [3, 30]}
    p: 40
    s: 4
    n: 160
    seeds: 20
    bounds: *no-bounds
    estimators:
      generative: {method: thresholded_precisions, penalty: cv}
      fused: {method: fused_precisions, penalty: cv}
      logistic: {method: logistic, penalty: cv}
      dtrace: {method: dtrace, penalty: cv}

  # The paper's question for binary networks, whose likelihood is intractable. Eight edges flip their sign, in a graph
  # with 2 neighbours for each node or with 12. A positive coupling would freeze the dense graph into two states.
  ising:
    title: Differential networks of binary features, sparse and dense
    model: ising
    params: {graph: random, mean_degree: [2, 12], coupling: -0.4}
    p: 20
    s: 8
    n: [50, 200]
    seeds: 20
    estimators:
      pseudolikelihood: {method: pseudolikelihood, penalty: cv}
      fused: {method: fused_precisions, penalty: cv}       # generative too, though it takes the spins for normal
      logistic: {method: logistic, penalty: cv}
      kliep: {method: kliep, penalty: cv}
      dtrace: {method: dtrace, penalty: cv}

  # The same draws. The two covariance methods are left out, since they estimate another matrix than the couplings.
  ising_oracle:
    title: Differential networks of binary features, each method at its best penalty
    model: ising
    params: {graph: random, mean_degree: [2, 12], coupling: -0.4}
    p: 20
    s: 8
    n: [50, 200]
    seeds: 20
    estimators:
      pseudolikelihood: {method: pseudolikelihood, penalty: {oracle: l2_error}}
      logistic: {method: logistic, penalty: {oracle: l2_error}}
      kliep: {method: kliep, penalty: {oracle: l2_error}}

  # Where the generative model is wrong. In each of these four, the question is how the setting moves the n from which
  # ridge logistic regression is ahead of naive Bayes, and of LDA. Without it, LDA is right and naive Bayes is wrong.
  heavy_tails: &wrong
    title: Heavy tails, and where logistic regression overtakes
    model: correlated
    params: {rho: 0.1, df: [3, 5, 10, 100]}
    p: 20
    s: 5
    n: {from: 8, to: 2048, factor: 2}
    seeds: 40
    bounds: *no-bounds
    estimators:
      naive Bayes: {method: naive_bayes}
      LDA: {method: lda, penalty: cv}
      ridge logistic: {method: logistic, penalty: cv, options: {l1_ratio: 0}}

  flipped_labels:
    <<: *wrong
    title: Flipped labels, and where logistic regression overtakes
    params: {rho: 0.1}
    corrupt: {flip: [0, 0.05, 0.1, 0.2]}

  outliers:
    <<: *wrong
    title: Outliers, and where logistic regression overtakes
    params: {rho: 0.1}
    corrupt: {outliers: [0, 0.01, 0.05, 0.1]}

  unequal_classes:
    <<: *wrong
    title: Unequal classes, and where logistic regression overtakes
    params: {rho: 0.1, prior: [0.05, 0.1, 0.25, 0.5]}

  # How many labelled rows are 1,000 unlabelled ones worth, when the model is right?
  unlabelled_right: &unlabelled
    title: Unlabelled rows when naive Bayes is right
    model: isotropic
    params: {distance: [2, 3]}
    p: 10
    s: 10
    n: {from: 5, to: 640, factor: 2}
    unlabelled: 1000
    seeds: 30
    bounds: *no-bounds
    estimators:
      naive Bayes: {method: naive_bayes}
      naive Bayes with EM: {method: naive_bayes, options: {semi_supervised: true}}
      LDA: {method: lda, penalty: cv}
      LDA with EM: {method: lda, penalty: cv, options: {semi_supervised: true}}

  # Do they do harm, when the features share a factor that naive Bayes can take for the classes?
  unlabelled_wrong:
    <<: *unlabelled
    title: Unlabelled rows when naive Bayes is wrong
    model: correlated
    params: {rho: 0.3, mean_difference: [1, -1, 1, -1]}
    s: 4
