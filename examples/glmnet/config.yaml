# R's glmnet beside our logistic regression, on the same samples. It needs Rscript and the package glmnet.
#   genvsdisc run --directory examples/glmnet --cores 2
studies:
  glmnet:
    title: R's glmnet as a command
    model: isotropic
    p: 50
    s: 5
    n: [25, 50, 100]
    seeds: 10
    estimators:
      means: {method: thresholded_means, penalty: {rate: 1}}
      logistic: {method: logistic, penalty: {rate: 0.25}}
      glmnet: {command: Rscript glmnet.R, penalty: {rate: 0.25}, approach: discriminative}
