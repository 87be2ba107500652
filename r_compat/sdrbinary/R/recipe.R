# New rows for a fit made in Python, by the trees that recipe.py wrote. Nothing is parsed or evaluated.

operations <- list(
  "+" = `+`, "-" = `-`, "*" = `*`, "/" = `/`, "^" = `^`, log = log, log2 = log2, log10 = log10,
  log1p = log1p, exp = exp, sqrt = sqrt, abs = abs, sin = sin, cos = cos
)

names_read <- function(tree) c(tree[["name"]], unlist(lapply(tree[["args"]], names_read)))

check_seen <- function(x, codes, known, name) {
  unseen <- is.na(codes) & !is.na(x)
  if (any(unseen)) {
    refuse(
      "Column ", quoted(name), " has levels that the fit has not seen: ", quoted(unique(x[unseen])),
      ". The known levels are ", quoted(known), "."
    )
  }
}

as_numbers <- function(x, name) {
  # read.csv leaves the booleans that pandas wrote as text.
  if (is.character(x) && all(x %in% c("True", "False", NA))) x <- as.logical(x)
  if (!(is.numeric(x) || is.logical(x) || all(is.na(x))) || NCOL(x) != 1) {
    refuse("Column ", quoted(name), " must hold numbers, but it holds ", quoted(x[!is.na(x)][1]), ".")
  }
  as.double(x)
}

level_codes <- function(x, factor) {
  convert <- switch(factor$kind, number = as.double, logical = as.logical, text = as_utf8)
  known <- convert(factor$levels)
  codes <- match(suppressWarnings(convert(if (is.factor(x)) as.character(x) else x)), known)
  check_seen(x, codes, known, factor$name)
  codes
}

recipe_matrix <- function(recipe, data) {
  wanted <- unique(unlist(lapply(recipe$columns, names_read)))
  position <- match(wanted, as_utf8(names(data)))
  # read.csv renames "a b" to "a.b".
  renamed <- make.names(wanted)
  usable <- is.na(position) & !renamed %in% c(wanted, renamed[duplicated(renamed)])
  position[usable] <- match(renamed[usable], names(data))
  supplied <- unlist(lapply(recipe$columns, function(tree) if (tree$op == "supplied") tree$name))
  absent <- intersect(supplied, wanted[is.na(position)])
  if (length(absent)) {
    refuse(
      "R cannot rebuild ", quoted(absent), ", which a Python formula computed. Add columns of exactly ",
      "these names to newdata, or pass the whole model matrix, with the columns rownames(coef(fit))."
    )
  }
  check_columns(wanted[is.na(position)], names(data)[position], data)
  values <- as.list(data)[position]
  column <- function(name) values[[match(name, wanted)]]
  factors <- vapply(recipe$factors, `[[`, "", "name")
  codes <- lapply(recipe$factors, function(factor) if (factor$name %in% wanted) level_codes(column(factor$name), factor))
  compute <- function(tree) {
    switch(tree$op,
      number = tree$value,
      column = ,
      supplied = as_numbers(column(tree$name), tree$name),
      level = as.double(codes[[match(tree$name, factors)]] == tree$value),
      do.call(operations[[tree$op]], lapply(tree$args, compute))
    )
  }
  columns <- suppressWarnings(lapply(recipe$columns, function(tree) rep_len(compute(tree), nrow(data))))
  matrix(unlist(columns), nrow(data), length(columns))
}
