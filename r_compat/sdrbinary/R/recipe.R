# Columns from the trees that recipe.py wrote. Nothing is parsed or evaluated.

# As in NumPy, a comparison with an undefined number is false, and the two sides of != then differ.
compared <- function(operator, undefined = FALSE) function(a, b) as.double(replace(operator(a, b), is.na(a) | is.na(b), undefined))

any_missing <- function(...) Reduce(`|`, lapply(list(...), is.na))

# As in sdrbinary/record/operations.py.
operations <- list(
  "+" = `+`, "-" = `-`, "*" = `*`, "/" = `/`, "^" = `^`, mod = `%%`, div = `%/%`, minimum = pmin, maximum = pmax,
  log = log, log2 = log2, log10 = log10, log1p = log1p, exp = exp, exp2 = function(a) 2^a, expm1 = expm1, sqrt = sqrt,
  abs = abs, sign = sign, floor = floor, ceil = ceiling, sin = sin, cos = cos, tan = tan, tanh = tanh,
  arcsin = asin, arctan = atan, arcsinh = asinh,
  "<" = compared(`<`), "<=" = compared(`<=`), ">" = compared(`>`), ">=" = compared(`>=`),
  "==" = compared(`==`), "!=" = compared(`!=`, TRUE),
  not = function(a) 1 - a, and = function(a, b) a * b, or = function(a, b) pmax(a, b),
  both = function(a, b) as.double(a & b), either = function(a, b) as.double(a | b),
  where = function(test, a, b) ifelse(is.na(test) | test != 0, a, b),
  given = function(value, ...) replace(value, any_missing(value, ...), NA),
  filled = function(value, fill) ifelse(is.na(value), fill, value),
  absent = function(...) as.double(any_missing(...))
)

# A polynomial between each two edges, in a variable that runs from -1 to 1 there. The outer pieces go on for ever.
piecewise <- function(x, edges, coefficients) {
  piece <- findInterval(x, edges, all.inside = TRUE)
  place <- (2 * x - (edges[piece + 1] + edges[piece])) / (edges[piece + 1] - edges[piece])
  Reduce(function(total, power) total * place + coefficients[piece, power], rev(seq_len(ncol(coefficients))), 0 * place)
}

names_read <- function(tree) c(tree[["name"]], unlist(lapply(tree[["args"]], names_read)))

supplied_in <- function(tree) c(if (tree$op == "supplied") tree$name, unlist(lapply(tree[["args"]], supplied_in)))

column_positions <- function(wanted, data) {
  position <- match(wanted, as_utf8(names(data)))
  # read.csv renames "a b" to "a.b".
  renamed <- make.names(wanted)
  usable <- is.na(position) & !renamed %in% c(wanted, renamed[duplicated(renamed)])
  position[usable] <- match(renamed[usable], names(data))
  position
}

level_codes <- function(x, factor) {
  convert <- switch(factor$kind, number = as.double, logical = as.logical, text = as_utf8)
  known <- convert(factor$levels)
  codes <- match(suppressWarnings(convert(if (is.factor(x)) as.character(x) else unclass(x))), known)
  check_seen(x, is.na(codes) & !is.na(x), known, factor$name)
  codes
}

# `trees` are named by their columns. Where `data` lacks the variables of one, it may hold the column itself.
recipe_matrix <- function(trees, factors, data, n_rows) {
  read <- lapply(trees, names_read)
  wanted <- unique(as.character(unlist(read)))
  lacking <- wanted[is.na(column_positions(wanted, data))]
  ready <- names(trees) %in% as_utf8(names(data)) & vapply(read, function(names) any(names %in% lacking), NA)
  trees[ready] <- lapply(names(trees)[ready], function(name) list(op = "column", name = name))
  wanted <- unique(c(character(), unlist(read[!ready]), names(trees)[ready]))
  position <- column_positions(wanted, data)
  absent <- intersect(unlist(lapply(trees, supplied_in)), wanted[is.na(position)])
  if (length(absent)) {
    refuse(
      "R cannot rebuild ", quoted(absent), ", which only the Python formula can compute. Add columns of exactly ",
      "these names to newdata, or pass the whole model matrix, with the columns rownames(coef(fit))."
    )
  }
  check_columns(wanted[is.na(position)], names(data)[position], data)
  values <- lapply(as.list(data)[position], readable)
  column <- function(name) values[[match(name, wanted)]]
  codes <- vector("list", length(factors))
  codes_of <- function(k, cells = column(factors[[k]]$name)) codes[[k]] <<- codes[[k]] %||% level_codes(cells, factors[[k]])
  compute <- function(tree) {
    switch(tree$op,
      number = rep(tree$value, n_rows),
      column = ,
      supplied = as_numbers(column(tree$name), tree$name),
      coded = tree$values[if (length(tree[["args"]])) codes_of(tree$factor, compute(tree$args[[1]])) else codes_of(tree$factor)],
      among = ifelse(is.na(column(tree$name)), NA, as.double(as_utf8(column(tree$name)) %in% tree$labels)),
      piecewise = piecewise(compute(tree$args[[1]]), tree$edges, tree$values),
      level = as.double(codes_of(match(tree$name, vapply(factors, `[[`, "", "name"))) == tree$value), # format 1
      do.call(operations[[tree$op]], lapply(tree$args, compute))
    )
  }
  matrix(as.double(unlist(suppressWarnings(lapply(trees, compute)), use.names = FALSE)), n_rows, length(trees))
}
