# locpoly.R BANDWIDTH FOLDER COLUMNS: KernSmooth's binned Nadaraya-Watson fit, interpolated at the queries.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8, endian = "little")
}
x <- read("X.f64")
y <- read("y.f64")
queries <- read("Q.f64")
bandwidth <- as.numeric(arguments[1])
suppressMessages(library(KernSmooth))

seconds <- numeric(5)
for (run in seq_along(seconds)) {
  # system.time rounds to milliseconds, which is most of a small case's time.
  invisible(gc())
  start <- Sys.time()
  fit <- locpoly(x, y, degree = 0, bandwidth = bandwidth, gridsize = 4001)
  answers <- approx(fit$x, fit$y, queries, rule = 2)$y
  seconds[run] <- as.numeric(Sys.time() - start, units = "secs")
}
writeBin(answers, file.path(arguments[2], "answers.f64"), endian = "little")
cat(median(seconds), "\n")
