# quantreg.R METHOD FOLDER COLUMNS: quantreg's least absolute errors, by "pfn" or "fn".
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8, endian = "little")
}
with_ones <- function(name) cbind(1, matrix(read(name), ncol = as.integer(arguments[3]), byrow = TRUE))
x <- with_ones("X.f64")
queries <- with_ones("Q.f64")
y <- read("y.f64")
suppressMessages(library(quantreg))

set.seed(0)
seconds <- numeric(3)
for (run in seq_along(seconds)) {
  seconds[run] <- system.time({
    fit <- suppressWarnings(rq.fit(x, y, tau = 0.5, method = arguments[1]))
    answers <- queries %*% fit$coefficients
  })[["elapsed"]]
}
writeBin(as.vector(answers), file.path(arguments[2], "answers.f64"), endian = "little")
cat(median(seconds), "\n")
