# Least squares and logistic regression: lm, glm, brglm, multinom and glmnet.
suppressMessages({
  library(glmnet)
  library(nnet)
  library(brglm)
})

correlated <- function(n, p) {
  X <- matrix(rnorm(n * p), n)
  for (j in 2:p) X[, j] <- 0.6 * X[, j - 1] + 0.8 * X[, j]
  X
}
draw <- function(scores) apply(exp(scores), 1, function(odds) sample(length(odds), 1, prob = odds)) - 1

n <- 120
Z <- correlated(n, 6)
X <- round(t(t(Z) * c(1, 10, 0.5, 3, 1, 2) + c(0, 50, 1, -4, 0, 0)), 2)
two <- draw(cbind(0, Z %*% c(1.5, -1, 0, 0.7, 0, 0) - 0.5))
three <- draw(cbind(0, Z %*% c(1, -1, 0, 0, 0.5, 0), Z %*% c(0, 1, 0, -1, 0, 0)))
weight <- sample(1:3, n, replace = TRUE)
fold <- seq_len(n) %% 4 + 1
wide <- round(correlated(24, 50), 1)
wide_y <- draw(cbind(0, 2 * wide[, 1] - 2 * wide[, 30]))

inference <- function(fit) {
  list(
    table = unname(coef(summary(fit))), limits = unname(exp(confint.default(fit))),
    deviance = deviance(fit), null_deviance = fit$null.deviance, aic = AIC(fit)
  )
}

multinomial <- multinom(factor(three) ~ X, weights = weight, reltol = 1e-15, maxit = 5000, Hess = TRUE, trace = FALSE)
firth <- brglm(two ~ X, weights = weight, br.epsilon = 1e-12, br.maxit = 1000, epsilon = 1e-14)

path <- function(X, y, l1_ratio, ...) {
  family <- if (max(y) > 1) "multinomial" else "binomial"
  fit <- function(...) glmnet(X, y, family, alpha = l1_ratio, thresh = 1e-20, maxit = 1e7, ...)
  first <- fit(...)$lambda[1]
  alphas <- first * c(0.8, 0.3, 0.1, 0.02) * if (l1_ratio == 0) 1e-3 else 1
  found <- fit(lambda = alphas, ...)
  scores <- if (family == "binomial") list(coef(found)) else coef(found)
  list(
    first_alpha = first, alphas = alphas, deviance = deviance(found),
    # By score, alpha and term.
    coef = unname(lapply(scores, function(b) unname(t(as.matrix(b)))))
  )
}

search <- function(y, family) {
  alphas <- 0.2 * 0.7^(0:14)
  run <- function(measure) {
    cv.glmnet(X, y, weights = weight, family = family, lambda = alphas, foldid = fold, type.measure = measure, thresh = 1e-20, maxit = 1e7)
  }
  found <- run("deviance")
  list(
    alphas = alphas, cv_deviance = found$cvm, cv_std = found$cvsd, cv_error = run("class")$cvm,
    alpha_min = found$lambda.min, alpha_1se = found$lambda.1se
  )
}

factors <- c(0, 1, 2, Inf, 0.5, 1)
list(
  versions = versions("glmnet", "nnet", "brglm"),
  X = X, two = two, three = three, weight = weight, fold = fold, wide = wide, wide_y = wide_y,
  default = inference(glm(default ~ student + balance + income, binomial, bundled("default"), epsilon = 1e-14)),
  weighted = inference(glm(two ~ X, binomial, weights = weight, epsilon = 1e-14)),
  spam = unname(coef(summary(suppressWarnings(glm(type ~ ., binomial, bundled("spam"), epsilon = 1e-15, maxit = 50))))[, 1:2]),
  firth = unname(coef(summary(firth))[, 1:2]),
  multinomial = list(
    coef = unname(coef(multinomial)), std_error = unname(summary(multinomial)$standard.errors),
    deviance = deviance(multinomial), aic = AIC(multinomial)
  ),
  least_squares = list(
    two = unname(coef(lm(2 * two - 1 ~ X, weights = weight))),
    r_squared = summary(lm(two ~ X, weights = weight))$r.squared,
    three = unname(t(coef(lm(diag(3)[three + 1, ] ~ X, weights = weight))))
  ),
  paths = list(
    lasso = path(X, two, 1),
    ridge = path(X, two, 0, weights = weight),
    net = path(X, two, 0.4, weights = weight),
    factors = path(X, two, 0.7, penalty.factor = factors),
    ridge_factors = path(X, two, 0, penalty.factor = factors),
    raw = path(X, two, 0.5, standardize = FALSE),
    raw_ridge = path(X, two, 0, standardize = FALSE),
    wide = suppressWarnings(path(wide, wide_y, 0.9)),
    wide_ridge = suppressWarnings(path(wide, wide_y, 0)),
    multinomial = path(X, three, 1, weights = weight),
    multinomial_ridge = path(X, three, 0)
  ),
  searches = list(two = search(two, "binomial"), three = search(three, "multinomial"))
)
