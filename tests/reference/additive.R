# mgcv's additive logistic models, with cubic regression splines and REML.
suppressMessages(library(mgcv))

fit <- function(formula, d, ...) {
  gam(formula, binomial, d, method = "REML", control = gam.control(epsilon = 1e-10, newton = list(conv.tol = 1e-8)), ...)
}

answers <- function(model, new) {
  told <- summary(model)
  parts <- predict(model, new, type = "terms", se.fit = TRUE)
  list(
    deviance = deviance(model), edf = told$edf, p_value = told$s.pv,
    estimate = unname(told$p.coeff), std_error = unname(told$p.table[, 2]),
    parametric_p_value = I(as.vector(told$pTerms.pv)),
    new = new, log_odds = as.vector(predict(model, new)),
    effect = as.data.frame(parts$fit), effect_error = as.data.frame(parts$se.fit)
  )
}

n <- 500
d <- data.frame(
  wave = round(runif(n, -3, 3), 2), bowl = round(rnorm(n), 2), skewed = round(rexp(n) * rbinom(n, 1, 0.4), 2),
  noise = round(runif(n), 2), count = rbinom(n, 4, 0.5), site = factor(sample(c("a", "b", "c"), n, TRUE))
)
odds <- with(d, 1.5 * sin(1.5 * wave) + 0.4 * bowl^2 + 2 * sqrt(skewed) - 0.3 * count + 0.6 * (site == "b") - 0.5)
d$y <- rbinom(n, 1, plogis(odds))
# The ends lie outside the training rows.
new <- data.frame(
  wave = seq(-4, 4, 1), bowl = seq(-4, 4, 1), skewed = seq(0, 8, 1)^2 / 8, noise = seq(-0.5, 1.5, 0.25),
  count = 0:8, site = rep(c("a", "b", "c"), 3)
)

default <- bundled("default")
spam <- bundled("spam")
spam_columns <- c("our", "free", "charExclamation", "capitalTotal")

list(
  versions = versions("mgcv"),
  data = d,
  simulated = answers(fit(
    y ~ s(wave, bs = "cr") + s(bowl, bs = "cr") + s(skewed, bs = "cr") + s(noise, bs = "cr") + count + site, d
  ), new),
  five_knots = answers(fit(y ~ s(wave, bs = "cr", k = 5) + s(count, bs = "cr", k = 5) + bowl + skewed + noise + site, d), new),
  many_knots = answers(fit(y ~ s(wave, bs = "cr", k = 30) + s(bowl, bs = "cr", k = 30) + skewed + noise + count + site, d), new),
  default = answers(fit(default ~ student + s(balance, bs = "cr") + s(income, bs = "cr"), default), default[1:9, c("student", "balance", "income")]),
  spam = answers(fit(reformulate(sprintf("s(%s, bs = 'cr')", spam_columns), "type"), spam), spam[seq(1, 4601, 500), spam_columns])
)
