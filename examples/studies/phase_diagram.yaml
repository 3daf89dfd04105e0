# Where does each approach find the features that differ, as sparsity and sample size vary?
# genvsdisc run --cores 2 --configfile phase_diagram.yaml
studies:
  phase_diagram:
    title: Recovery over s/p and n/p
    model: isotropic
    p: 100
    s: {from: p // 50, to: p // 5, step: p // 50}
    n: {from: p // 10, to: p, step: p // 10}
    params: {distance: sqrt(s)}            # each feature that differs does so by 1
    seeds: 20
    bounds: {statements: []}
    estimators:
      means: {method: thresholded_means, penalty: 2 * sqrt(log(p) / n)}
      lasso: {method: logistic, penalty: sqrt(log(p) / n) / 2}      # the same threshold for a first feature
    figures:
      - {name: recovery, metric: recall, x: n / p, y: s / p}
