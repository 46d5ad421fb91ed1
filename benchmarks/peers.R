# One R contender, speaking the protocol of contender.py.
# Usage: Rscript peers.R FOLDER THREADS fit|predict PACKAGE METHOD [SETTING...]
arguments <- commandArgs(trailingOnly = TRUE)
threads <- as.integer(arguments[2])
setting <- as.numeric(arguments[-(1:5)])
suppressMessages(library(arguments[4], character.only = TRUE))
set.seed(1)
takes_formula <- arguments[5] %in% c("tree", "additive", "net")

numbers <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
part <- function(suffix) {
  y <- factor(numbers(paste0("y", suffix)))
  x <- matrix(numbers(paste0("X", suffix)), nrow = length(y), byrow = TRUE)
  colnames(x) <- make.names(seq_len(ncol(x)))
  list(x = x, y = y, frame = if (takes_formula) data.frame(x, y))
}
train <- part("")
test <- part("_test")
continuous <- apply(head(train$x, 100), 2, function(column) length(unique(column)) > 10)
smooth_terms <- sprintf(ifelse(continuous, "s(%s, bs = 'cr')", "%s"), colnames(train$x))

# Each fits, and returns a function that labels the test rows.
methods <- list(
  tree = function() {
    fit <- rpart(y ~ ., train$frame, cp = 1e-4, xval = 10, maxcompete = 0, maxsurrogate = 0)
    function() predict(fit, test$frame, type = "class")
  },
  forest = function() {
    fit <- ranger(
      x = train$x, y = train$y, num.trees = setting[1], mtry = setting[2],
      num.threads = threads, verbose = FALSE
    )
    function() predict(fit, test$x, num.threads = threads)$predictions
  },
  logistic = function() {
    beta <- glm.fit(cbind(1, train$x), train$y, family = binomial())$coefficients
    function() as.integer(test$x %*% beta[-1] > -beta[1])
  },
  lasso = function() {
    doParallel::registerDoParallel(threads)
    family <- if (nlevels(train$y) > 2) "multinomial" else "binomial"
    fit <- cv.glmnet(train$x, train$y, family = family, nfolds = setting[1], parallel = TRUE)
    function() predict(fit, test$x, s = "lambda.min", type = "class")
  },
  additive = function() {
    formula <- reformulate(smooth_terms, "y")
    fit <- bam(formula, binomial, train$frame, discrete = TRUE, nthreads = threads)
    function() as.integer(predict(fit, test$frame) > 0)
  },
  net = function() {
    fit <- nnet(y ~ ., train$frame, size = setting[1], decay = 0.1, maxit = setting[2], trace = FALSE)
    function() predict(fit, test$frame, type = "class")
  }
)

say <- function(...) {
  cat(..., "\n")
  flush(stdout())
}
timed <- function(work) {
  say("start")
  before <- Sys.time()
  result <- work()
  say("seconds", as.numeric(difftime(Sys.time(), before, units = "secs")))
  result
}
fit <- methods[[arguments[5]]]
work <- if (arguments[3] == "fit") fit else fit()
result <- timed(work)
labels <- if (arguments[3] == "fit") result() else result
say("error", mean(as.character(labels) != as.character(test$y)))
repeat timed(work)
