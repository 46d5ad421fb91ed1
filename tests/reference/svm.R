# kernlab's machines at a tight tolerance, and e1071's coupling of pairwise probabilities.
suppressMessages({
  library(kernlab)
  library(e1071)
})

n <- 120
y <- factor(rep(c("a", "b", "c", "d"), length.out = n))
centres <- rbind(c(0, 0, 0), c(1.5, 1, 0), c(-0.5, 1.5, 1), c(1, -1, 1))
x <- round(sweep(centres[y, ] + matrix(rnorm(3 * n), n), 2, c(1, 30, 0.2), "*") + 5, 3)
site <- factor(sample(c("east", "north", "south"), n, replace = TRUE))
two <- factor(ifelse(y %in% c("a", "c"), "no", "yes"))

answers <- function(model, rows) {
  list(
    objective = obj(model), intercept = -b(model),
    decision = drop(predict(model, rows, type = "decision")),
    predicted = as.character(predict(model, rows))
  )
}
fit <- function(labels, ...) answers(ksvm(x, labels, C = 2, tol = 1e-7, ...), x)
frame <- data.frame(x, site, two)

coupled <- svm(x, y, probability = TRUE)
predicted <- predict(coupled, x, probability = TRUE, decision.values = TRUE)
# LIBSVM's sigmoid gives the probability of the earlier class of a pair.
log_odds <- sweep(sweep(attr(predicted, "decision.values"), 2, coupled$probA, "*"), 2, coupled$probB, "+")

spam <- as.matrix(bundled("spam")[, -58])
sigmas <- replicate(50, mean(sigest(spam, frac = 1)[-2]))

list(
  versions = versions("kernlab", "e1071"),
  x = x, y = y, two = two, site = site,
  rbf = fit(two, kernel = "rbfdot", kpar = list(sigma = 0.4)),
  laplace = fit(two, kernel = "laplacedot", kpar = list(sigma = 0.4)),
  linear = fit(two, kernel = "vanilladot", kpar = list()),
  poly = fit(two, kernel = "polydot", kpar = list(degree = 3)),
  scaled_poly = fit(two, kernel = "polydot", kpar = list(degree = 2, scale = 0.3, offset = 2)),
  unscaled = fit(two, kpar = list(sigma = 0.01), scaled = FALSE),
  class_weight = fit(two, kpar = list(sigma = 0.4), class.weights = c(no = 0.5, yes = 3)),
  category = answers(ksvm(two ~ ., frame, C = 2, tol = 1e-7, kpar = list(sigma = 0.4)), frame),
  four_classes = fit(y, kpar = list(sigma = 0.4)),
  coupling = list(log_odds = unname(log_odds[1:20, ]), proba = unname(attr(predicted, "probabilities")[1:20, ])),
  spam_sigma = list(mean = mean(sigmas), sd = sd(sigmas))
)
