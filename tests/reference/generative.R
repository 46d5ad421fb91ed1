# MASS's lda and qda, and e1071's naiveBayes.

n <- 60
y <- factor(sample(c("a", "b", "c", "d"), n, replace = TRUE, prob = c(0.35, 0.25, 0.2, 0.2)))
numbers <- round(matrix(rnorm(n * 3), n) %*% matrix(runif(9), 3) + matrix(rnorm(12), 4)[y, ], 3)
X <- data.frame(u = numbers[, 1], v = 100 * numbers[, 2], w = numbers[, 3] + 50,
  site = factor(sample(c("east", "north", "south"), n, replace = TRUE)))
priors <- c(0.1, 0.2, 0.3, 0.4)
shown <- X[1:12, ]

linear <- function(...) {
  fit <- MASS::lda(y ~ ., X, ...)
  list(means = unname(fit$means), scaling = unname(fit$scaling), trace = fit$svd^2 / sum(fit$svd^2),
    scores = unname(predict(fit, shown)$x), posterior = unname(predict(fit, shown)$posterior),
    posterior_in_one = unname(predict(fit, shown, dimen = 1)$posterior))
}
quadratic <- function(...) unname(predict(MASS::qda(y ~ ., X, ...), shown)$posterior)
naive <- function(laplace) {
  unname(predict(e1071::naiveBayes(X, y, laplace = laplace), shown, type = "raw"))
}

wide <- round(matrix(rnorm(16 * 20), 16), 2)
wide_y <- rep(1:3, 4)
wide_fit <- suppressWarnings(MASS::lda(wide[1:12, ], wide_y))

default <- bundled("default")
errors <- function(predicted) sum(predicted != default$default)
spam <- bundled("spam")

list(
  versions = versions("MASS", "e1071"),
  X = X, y = y, priors = priors,
  lda = linear(), lda_with_priors = linear(prior = priors),
  qda = quadratic(), qda_with_priors = quadratic(prior = priors),
  bayes = naive(0), bayes_smoothed = naive(1),
  bandwidths = unname(sapply(X[1:3], function(x) tapply(x, y, bw.nrd0))),
  wide = list(X = wide, y = wide_y, posterior = unname(predict(wide_fit, wide[13:16, ])$posterior)),
  default_errors = list(
    lda = errors(predict(MASS::lda(default ~ ., default))$class),
    qda = errors(predict(MASS::qda(default ~ ., default))$class),
    bayes = errors(predict(e1071::naiveBayes(default ~ ., default, laplace = 1), default))
  ),
  spam_lda = unname(predict(MASS::lda(type ~ ., spam))$posterior[seq(1, 4601, 200), 2])
)
