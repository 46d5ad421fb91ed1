# nnet's objective and probabilities at given weights, and the minima that it finds.
suppressMessages(library(nnet))

n <- 90
d <- data.frame(a = round(rnorm(n), 2), b = round(rnorm(n, 1, 2), 2), site = factor(sample(c("p", "q", "r"), n, TRUE)))
score <- with(d, a^2 - 0.5 * b + (site == "q") + rlogis(n) / 2)
d$two <- cut(score, c(-Inf, 0.5, Inf), c("low", "high"))
d$three <- cut(score, c(-Inf, 0, 1.2, Inf), c("k1", "k2", "k3"))
d$two <- factor(as.character(d$two))
d$weight <- sample(3, n, TRUE)
scaled <- transform(d, a = as.vector(scale(a)), b = as.vector(scale(b)))

case <- function(label, hidden, skip, standardize) {
  rows <- if (standardize) scaled else d
  rows$y <- rows[[label]]
  # scale() knows no weights.
  if (standardize) rows$weight <- 1
  train <- function(...) nnet(y ~ a + b + site, rows, weights = weight, size = hidden, skip = skip, decay = 0.3, trace = FALSE, ...)
  start <- round(runif(length(train(maxit = 0)$wts), -1, 1), 2)
  fits <- lapply(1:100, function(i) train(rang = i / 20, maxit = 5000, reltol = 1e-15))
  best <- fits[[which.min(sapply(fits, `[[`, "value"))]]
  list(
    label = label, hidden = hidden, skip = skip, standardize = standardize,
    start = start, start_objective = train(Wts = start, maxit = 0)$value,
    objective = best$value, weights = best$wts, proba = unname(head(predict(best, rows), 8))
  )
}

list(
  versions = versions("nnet"),
  data = d,
  cases = list(
    case("two", 2, FALSE, FALSE), case("two", 3, TRUE, TRUE), case("two", 0, TRUE, TRUE),
    case("three", 2, FALSE, TRUE), case("three", 2, TRUE, FALSE), case("three", 0, TRUE, FALSE)
  )
)
