# The peer for MARS. Prints the seconds that fitting took, and R² on the test rows.
suppressMessages(library(earth))
arguments <- commandArgs(TRUE)
train <- read.csv(arguments[1])
test <- read.csv(arguments[2])
last <- ncol(train)
fit <- function() earth(train[, -last], train[, last], degree = 2, nk = 41)
spent <- system.time(model <- fit())[["elapsed"]]
errors <- predict(model, test[, -last]) - test[, last]
cat(spent, 1 - mean(errors^2) / mean((test[, last] - mean(test[, last]))^2))
