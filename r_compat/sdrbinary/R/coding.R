# From a model frame to the model matrix, the same way for the training rows and for new ones.

# A factor's own contrasts, or those of options(contrasts). While that option is as R ships it, an ordered
# factor gets dummies too, as in Python.
contrasts_of <- function(x, known, name) {
  chosen <- attr(x, "contrasts")
  if (is.matrix(chosen) && nrow(chosen) != length(known)) {
    warning("contrasts dropped from factor ", name, " due to missing levels", call. = FALSE)
    chosen <- NULL
  }
  option <- unname(getOption("contrasts"))
  shipped <- is.null(option) || identical(option, c("contr.treatment", "contr.poly"))
  chosen <- chosen %||% if (shipped) "contr.treatment" else option[1 + is.ordered(x)]
  # The matrix of a user's function is kept, since another session may lack the function.
  if (is.character(chosen) && !chosen %in% getNamespaceExports("stats")) match.fun(chosen)(known) else chosen
}

# `weight` is zero for the rows that the fit leaves out. A level that only they have, or none, is `empty`.
learn_coding <- function(frame, weight) {
  labels <- Filter(is_label, as.list(frame)[-1])
  mass <- lapply(labels, function(x) {
    declared <- levels_of(x)
    stats::setNames(c(tapply(weight, factor(label_codes(x, declared), seq_along(declared)), sum, default = 0)), declared)
  })
  # With no row left, Python refuses the table, and says why.
  present <- lapply(mass, function(sums) sums > 0 | seq_along(sums) == which.max(sums))
  xlevels <- Map(function(sums, kept) names(sums)[kept], mass, present)
  coded <- c(xlevels[lengths(xlevels) > 1], lapply(Filter(is.logical, as.list(frame)[-1]), function(x) c("FALSE", "TRUE")))
  list(
    xlevels = xlevels, empty = Map(function(sums, kept) names(sums)[!kept], mass, present),
    shares = Map(function(sums, kept) unname(sums[kept] / max(sum(sums), .Machine$double.xmin)), mass, present),
    contrasts = Map(contrasts_of, as.list(frame)[names(coded)], coded, names(coded))
  )
}

# The model matrix without its intercept, with the term of each column. An empty level gets the average over
# the others.
encode <- function(frame, coding) {
  unplaced <- list()
  for (name in names(coding$xlevels)) {
    x <- frame[[name]]
    known <- coding$xlevels[[name]]
    codes <- label_codes(x, known)
    absent <- is.na(codes) & !is.na(x)
    check_seen(x, absent & is.na(label_codes(x, coding$empty[[name]])), known, name)
    if (any(absent)) unplaced[[name]] <- absent
    frame[[name]] <- structure(replace(codes, absent, 1L), levels = known, class = "factor")
  }
  # model.matrix refuses a factor of one level, which is only a constant column.
  lone <- names(coding$xlevels)[lengths(coding$xlevels) == 1]
  plain <- frame
  for (name in lone) plain[[name]] <- as.integer(frame[[name]]) - 1
  x <- stats::model.matrix(attr(frame, "terms"), plain, if (length(coding$contrasts)) coding$contrasts)
  term <- attr(x, "assign")[-1]
  x <- x[, -1, drop = FALSE]
  if (length(unplaced)) x <- with_average_levels(x, frame, coding, unplaced)
  attr(x, "term") <- term
  x
}

# `unplaced` marks, for some factors, the rows whose level is empty. Only terms that read a factor are averaged.
with_average_levels <- function(x, frame, coding, unplaced) {
  terms <- attr(frame, "terms")
  rows <- Reduce(`|`, unplaced)
  reads <- attr(terms, "factors")[match(names(unplaced), names(frame)), , drop = FALSE] > 0
  for (term in which(colSums(reads) > 0)) {
    factors <- names(unplaced)[reads[, term]]
    choices <- expand.grid(lapply(coding$xlevels[factors], seq_along))
    averaged <- 0
    for (choice in seq_len(nrow(choices))) {
      part <- frame[rows, , drop = FALSE]
      share <- 1
      for (k in seq_along(factors)) {
        part[[factors[k]]][unplaced[[factors[k]]][rows]] <- coding$xlevels[[factors[k]]][choices[choice, k]]
        share <- share * coding$shares[[factors[k]]][choices[choice, k]]
      }
      coded <- encode(part, coding)
      averaged <- averaged + share * coded[, attr(coded, "term") == term, drop = FALSE]
    }
    x[rows, attr(coded, "term") == term] <- averaged
  }
  x
}

# R backticks a name that is not syntactic. Without them, it reads as in the data and as in Python.
plain_labels <- function(terms, x) {
  variables <- variables_of(terms)
  labels <- attr(terms, "term.labels")
  bare <- match(labels, rownames(attr(terms, "factors")))
  bare[!vapply(variables, is.name, NA)[bare] %in% TRUE] <- NA
  plain <- labels
  plain[!is.na(bare)] <- vapply(variables[bare[!is.na(bare)]], as.character, "")
  term <- attr(x, "term")
  columns <- paste0(as_utf8(plain)[term], as_utf8(substring(colnames(x), nchar(labels)[term] + 1)))
  # Pasting makes the level "2" of x look like the column x2, and names must be unique.
  list(columns = make.unique(as_utf8(ifelse(is.na(bare)[term], colnames(x), columns))), term = term, labels = as_utf8(plain))
}

# Which terms hold a matrix of predictors, as in y ~ x, and not a basis of one predictor, as poly(age, 3) does.
matrix_terms <- function(frame, scope) {
  is_table <- function(name) is.list(get0(name, scope)) || NCOL(get0(name, scope)) > 1
  holds_predictors <- function(values, variable) {
    NCOL(values) > 1 && !inherits(values, c("basis", "poly", "rms")) && any(vapply(names_in(variable), is_table, NA))
  }
  terms <- attr(frame, "terms")
  unname(colSums(attr(terms, "factors")[mapply(holds_predictors, frame, variables_of(terms)), , drop = FALSE]) > 0)
}

# For each column, the label under which it is selected and tested. Each column of a matrix of predictors has its own.
tested_terms <- function(coding) {
  apart <- coding$term %in% which(as.logical(coding[["apart"]]))
  own <- make.unique(c(coding$labels, coding$columns[apart]))[-seq_along(coding$labels)]
  replace(coding$labels[coding$term], apart, own)
}
