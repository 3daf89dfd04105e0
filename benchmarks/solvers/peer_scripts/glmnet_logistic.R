# glmnet on a logistic path. Coefficients come back as [penalty, class and feature].

source("serving.R")
suppressMessages(library(glmnet))
# Otherwise the path ends early, and probabilities are clipped above the residual that is asked for.
glmnet.control(fdev = 0, devmax = 1, pmin = 1e-12)

solve <- function(inputs, tolerance) {
  family <- if (max(inputs$y) > 1) "multinomial" else "binomial"
  fit <- suppressWarnings(glmnet(
    inputs$X, factor(inputs$y), family,
    lambda = inputs$penalties, standardize = FALSE, thresh = tolerance, maxit = 1e7
  ))
  if (family == "binomial") {
    list(coefs = t(fit$beta), intercepts = fit$a0)
  } else {
    list(coefs = t(do.call(rbind, fit$beta)), intercepts = t(fit$a0))
  }
}

serve(solve, packageVersion("glmnet"))
