# How efficient is logistic regression beside LDA, where LDA's model is right?
# Efron (1975) gives 0.899, 0.641 and 0.343 at these distances, as n grows.
# genvsdisc run --cores 2 --configfile efficiency.yaml
# The answer is in results/efficiency/ratios.csv, in the rows for excess_error.
studies:
  efficiency:
    title: Efficiency of logistic regression beside LDA
    model: isotropic
    params: {distance: [2, 3, 4]}
    p: 10
    s: p
    n: 500 * p
    seeds: 1000
    bounds: {statements: []}
    estimators:
      LDA: {method: lda, penalty: 0}
      logistic: {method: logistic, penalty: 0}
