# ranger's cross-validated error on the credit data, with row i in fold i mod 5.
library(ranger)

credit <- read.csv(file.path(Sys.getenv("SEPARATRIX_TEST_DATA"), "credit.csv.gz"), na.strings = "", stringsAsFactors = TRUE)
# This ranger takes no missing values: a gap becomes a level, or a number below all others.
credit[] <- lapply(credit, function(x) if (is.factor(x)) addNA(x, ifany = TRUE) else replace(x, is.na(x), -1))
fold <- (seq_len(nrow(credit)) - 1) %% 5
wrong <- sapply(0:4, function(k) {
  fit <- ranger(Status ~ ., credit[fold != k, ], respect.unordered.factors = "order")
  sum(predict(fit, credit[fold == k, ])$predictions != credit$Status[fold == k])
})

list(versions = versions("ranger"), credit_error = sum(wrong) / nrow(credit))
