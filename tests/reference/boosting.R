# With balanced classes all rows start with one curvature, so gbm's first tree is ours.
# With fewer than 255 distinct values in a column, our bins lose nothing.
suppressMessages(library(gbm))

n <- 400
X <- data.frame(
  a = sample(40, n, TRUE), b = sample(200, n, TRUE), c = rbinom(n, 1, 0.2) * sample(30, n, TRUE),
  kind = factor(sample(letters[1:6], n, TRUE))
)
odds <- (X$a - 20) / 12 + sin(X$b / 20) + X$c / 15 + c(-1, 1, 0, 0.5, -0.5, 1)[X$kind] - 0.5
y <- rbinom(n, 1, plogis(odds))
weight <- round(runif(n, 0.5, 2), 3)

fit <- gbm.fit(X, y,
  w = weight, distribution = "bernoulli", n.trees = 1, interaction.depth = 11,
  n.minobsinnode = 1, shrinkage = 0.1, bag.fraction = 1, verbose = FALSE
)
influence <- relative.influence(fit, 1)

list(
  versions = versions("gbm"), X = X, y = y, weight = weight, scores = fit$fit,
  deviance = fit$train.error, influence = unname(influence / sum(influence))
)
