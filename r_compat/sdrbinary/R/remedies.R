# Python finds what is wrong with a table, and states the facts. The remedies are R's own.

# By the kinds of core/conditions.py. `%s` is the column, as a formula spells it.
remedies <- c(
  "empty" = "Leave it out.",
  "infinite" = "Replace infinite values with finite ones, or with NA to mark them as missing.",
  "dates" = "Leave it out, or turn it into a number, such as the days since a start: as.numeric(as.Date(%s)).",
  "identifier" = "Leave it out. If it tells which rows belong together, pass it as cluster.",
  "named as identifier" = "Leave it out, or rename it if it is a measurement.",
  "many levels" = "Leave it out, or write factor(%s) if you want a dummy for each.",
  "stray text" = "Correct such cells, or make them missing: read the file with na.strings, or use as.numeric(as.character(%s)).",
  "formatted numbers" = "Read the file with dec = \",\", or remove the symbols with gsub() and then use as.numeric().",
  "text numbers" = "Use as.numeric(as.character(%s)), or leave it out if it is an identifier.",
  "text scale" = "Use as.numeric(as.character(%s)), or factor(%s) if the values are labels.",
  "response in predictors" = "Leave it out.",
  "constant adjusting" = "Leave it out of adjust.",
  "collinear adjusting" = "Leave one of them out.",
  "matched sets" = "Use survival::clogit. If the levels are not matched sets, pass them as cluster.",
  "lonely stratum" = "Merge each with a similar stratum.",
  "unstated weights" = "Pass weight_type = \"frequency\" or weight_type = \"sampling\".",
  "small class" = "Correct stray values, leave their rows out with subset, or merge classes.",
  "similar classes" = "Spell each class one way, or give them distinct names.",
  "continuous" = "Cut it at a threshold, or make it a factor if its values are classes.",
  "many classes" = "Merge some.",
  "missing refused" = "Fill them in, or pass missing = \"drop\" or \"impute\".",
  "too few complete" = "Leave out the columns with most missing values, or pass missing = \"impute\".",
  "few clusters" = "With so few, give each its own log odds: name the column in adjust, as a factor.",
  "dropped unevenly" = "missing = \"impute\" keeps such rows."
)

# The faults that go with their column.
removable <- c(
  "empty", "dates", "identifier", "named as identifier", "many levels", "stray text", "formatted numbers",
  "text numbers", "text scale", "response in predictors"
)

as_written <- function(name) if (length(name) && nzchar(name)) deparse(as.name(name), backtick = TRUE) else ""

# The message of a warning or an error of Python's.
worded <- function(condition) {
  problems <- condition$problems
  if (!length(problems)) return(condition$message)
  lines <- vapply(problems, function(problem) {
    remedy <- strsplit(remedies[problem$kind], "%s", fixed = TRUE)[[1]]
    paste(c(problem$facts, if (problem$has_remedy && !anyNA(remedy)) paste(remedy, collapse = as_written(problem$column))), collapse = " ")
  }, "")
  columns <- unlist(lapply(problems, function(problem) if (problem$kind %in% removable) as_written(problem$column)))
  if (length(lines) > 1) lines <- c(paste("The table has", length(lines), "problems:"), paste("-", lines))
  correction <- if (length(columns)) paste("To leave out columns of the dot, write: ~ . -", paste(unique(columns), collapse = " - "))
  paste(c(lines, correction), collapse = "\n")
}
