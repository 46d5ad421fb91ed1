# rpart's trees on three tables with categories and missing values, and its cp table on fixed folds.
library(rpart)

make_rows <- function(n) {
  site <- factor(sample(letters[1:6], n, replace = TRUE))
  dose <- rnorm(n)
  rows <- data.frame(
    dose = dose, twin = dose + rnorm(n, sd = 0.5), age = rnorm(n) + as.integer(site) %% 2,
    site = site, ward = factor(ifelse(runif(n) < 0.7, as.integer(site) %% 3, sample(0:2, n, replace = TRUE)), labels = c("u", "v", "w"))
  )
  rows[1:3] <- round(rows[1:3], 4)
  score <- dose + 1.2 * (site %in% c("b", "c", "f")) - 0.7 * rows$age + rnorm(n, sd = 0.8)
  for (column in c("dose", "age", "site")) rows[runif(n) < 0.12, column] <- NA
  list(
    x = rows, weight = round(runif(n, 0.5, 2), 3),
    two = as.character(cut(score, c(-Inf, 0.4, Inf), c("ill", "well"))),
    three = as.character(cut(score, c(-Inf, -0.4, 0.9, Inf), c("ill", "well", "worse")))
  )
}
train <- make_rows(500)
test <- make_rows(200)
folds <- seq_along(train$two) %% 5 + 1

case <- function(label, weighted = FALSE, criterion = "gini", priors = NULL, loss = NULL) {
  rows <- data.frame(train$x, y = factor(train[[label]]))
  weight <- if (weighted) train$weight else rep(1, nrow(rows))
  parms <- Filter(Negate(is.null), list(split = if (criterion == "gini") "gini" else "information", prior = priors, loss = loss))
  # At cp = 0 rpart keeps splits that save only a rounding error.
  fit <- rpart(y ~ ., rows, weight, parms = parms, cp = 1e-9, maxdepth = 4, minsplit = 40, xval = folds)
  list(
    label = label, weighted = weighted, criterion = criterion, priors = priors, loss = loss,
    n_leaves = sum(fit$frame$var == "<leaf>"), rel_error = unname(tail(fit$cptable[, "rel error"], 1)),
    importance = as.list(fit$variable.importance / sum(fit$variable.importance)),
    train_proba = unname(predict(fit, train$x)[1:100, ]), test_proba = unname(predict(fit, test$x)),
    predicted = as.character(predict(fit, test$x, type = "class")),
    cp_table = as.data.frame(fit$cptable)
  )
}

list(
  versions = versions("rpart"), train = train, test = test$x, folds = folds,
  cases = list(
    two_classes = case("two"),
    three_classes = case("three"),
    entropy = case("three", criterion = "entropy"),
    weights = case("two", weighted = TRUE),
    priors = case("three", priors = c(0.2, 0.5, 0.3)),
    loss = case("two", loss = rbind(c(0, 3), c(1, 0))),
    # With entropy and fractional weights rpart can pass over a cut that empties a side of one class.
    everything = case("three", TRUE, "gini", c(0.3, 0.3, 0.4), rbind(c(0, 1, 3), c(2, 0, 1), c(1.5, 1, 0)))
  )
)
