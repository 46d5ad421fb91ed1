# Writes R's answers beside this file, so that the tests need no R.
#
#   Rscript tests/reference/write.R             every topic
#   Rscript tests/reference/write.R tree svm    these topics
#
# A topic is a file <topic>.R whose last value is a list; it becomes <topic>.json. Topics make any
# data that is not bundled, and store it with the answers.

here <- dirname(normalizePath(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))))

bundled <- function(name) {
  path <- file.path(here, "..", "..", "src", "separatrix", "datasets", "data", paste0(name, ".csv.gz"))
  read.csv(path, stringsAsFactors = TRUE)
}

versions <- function(...) {
  c(list(R = as.character(getRversion())), sapply(c(...), function(p) format(packageVersion(p)), simplify = FALSE))
}

topics <- commandArgs(trailingOnly = TRUE)
if (length(topics) == 0) topics <- setdiff(sub("[.]R$", "", list.files(here, "[.]R$")), "write")
for (topic in topics) {
  set.seed(1)
  answers <- source(file.path(here, paste0(topic, ".R")), local = new.env())$value
  jsonlite::write_json(answers, file.path(here, paste0(topic, ".json")),
    digits = NA, auto_unbox = TRUE, na = "null", dataframe = "columns"
  )
}
