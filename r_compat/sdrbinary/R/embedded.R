# What the Python package calls in its embedded R. This file is sourced first, on its own.

# Loads the package from its sources, and registers the methods that NAMESPACE lists.
load_sources <- function(path) {
  code <- new.env(parent = asNamespace("stats"))
  for (file in list.files(file.path(path, "R"), full.names = TRUE)) {
    sys.source(file, code, keep.source = FALSE)
  }
  methods <- parseNamespaceFile(basename(path), dirname(path))$S3methods
  apply(methods, 1, function(row) {
    method <- code[[paste(row[1], row[2], sep = ".")]]
    home <- if (is.na(row[4])) "stats" else row[4]
    register <- function(...) registerS3method(row[1], row[2], method, asNamespace(home))
    if (isNamespaceLoaded(home)) register() else setHook(packageEvent(home, "onLoad"), register)
  })
  code
}

# A problem is returned rather than raised, so that Python can raise its own ValueError.
flatten_table <- function(table) {
  refusal <- function(...) list(paste0(...), NULL, NULL, NULL)
  if (is.matrix(table)) {
    if (is.null(colnames(table))) colnames(table) <- paste0("x", seq_len(ncol(table)))
    table <- as.data.frame(table)
  } else if (is.atomic(table) && !is.null(table) && length(dim(table)) < 2) {
    table <- data.frame(y = unname(table))
  } else if (!is.data.frame(table)) {
    return(refusal("Expected an R data frame, matrix or vector; got a ", class(table)[1], "."))
  }
  plain <- vapply(table, function(x) {
    NCOL(x) == 1 && (typeof(x) %in% c("logical", "integer", "double", "character") || inherits(x, "POSIXlt"))
  }, NA)
  if (!all(plain)) {
    return(refusal("Column ", quoted(names(table)[!plain][1]), " must hold one number or label in each cell."))
  }
  rows <- attr(table, "row.names")
  if (is.character(rows)) rows <- as_utf8(rows)
  list(character(), as_utf8(names(table)), rows, unname(lapply(table, flatten_column)))
}
