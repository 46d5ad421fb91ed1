# ROC figures from pROC, exact intervals from binom.test, and the calibration line from glm.

y <- rbinom(150, 1, 0.35)
a <- round(rnorm(150) + 1.2 * y, 1) # many ties
b <- round(0.6 * a + rnorm(150) + 0.3 * y, 4)
p <- round(plogis(1.5 * a - 1), 4)

curve <- function(score) pROC::roc(y, score, direction = "<", levels = 0:1)
area <- function(score) {
  r <- curve(score)
  list(
    auc = as.numeric(r$auc), variance = pROC::var(r), interval = as.numeric(pROC::ci.auc(r))[-2],
    interval_80 = as.numeric(pROC::ci.auc(r, conf.level = 0.8))[-2]
  )
}
paired <- pROC::roc.test(curve(a), curve(b), method = "delong")
points <- pROC::coords(curve(a), ret = c("threshold", "sensitivity", "specificity", "ppv", "npv"))
points$threshold[!is.finite(points$threshold)] <- NA

exact <- function(count, total, level) {
  list(count = count, total = total, level = level,
       interval = as.numeric(binom.test(count, total, conf.level = level)$conf.int))
}

list(
  versions = versions("pROC"), y = y, a = a, b = b, p = p,
  area_a = area(a), area_b = area(b), points = points,
  paired = list(z = unname(paired$statistic), p_value = paired$p.value, interval = as.numeric(paired$conf.int)),
  exact = Map(exact, c(7, 0, 12, 1679, 1, 7), c(50, 12, 12, 1813, 100000, 50), c(rep(0.95, 5), 0.8)),
  line = unname(coef(glm(y ~ qlogis(p), binomial, epsilon = 1e-12))),
  holm = list(raw = c(0.04, 0.001, 0.3, 0.039, 0.9), adjusted = p.adjust(c(0.04, 0.001, 0.3, 0.039, 0.9)))
)
