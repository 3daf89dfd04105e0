# The paper's question for binary networks, whose likelihood is intractable. Eight edges flip their sign, in a graph
# with 2 neighbours for each node or with 12. A positive coupling would freeze the dense graph into two states.
# snakemake --cores 2 --configfile examples/ising.yaml ising ising_oracle

studies:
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
