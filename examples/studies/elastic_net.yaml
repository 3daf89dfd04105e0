# Which mix of lasso and ridge finds the most cases, at a false-alarm rate of 5%?
# genvsdisc run --cores 2 --configfile elastic_net.yaml
studies:
  elastic_net:
    title: The elastic net, judged by its sensitivity
    model: correlated
    params: {structure: chain, rho: 0.7}
    p: 100
    s: 10
    n: [25, 100]
    seeds: 30
    metrics: [auc, screening.sensitivity]        # a function in screening.py
    metric: sensitivity
    estimators:
      net:
        method: logistic
        penalty: cv
        sweep: {l1_ratio: [0, 0.1, 0.25, 0.5, 1]}
