# What R's columns hold. Fitting, predicting and Python's reading of an R table all go through here.

# bit64 stores a 64-bit integer in the bits of a double. Each row of the result is 16 of them, lowest first.
integer64_words <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  matrix(readBin(bytes, "integer", 4 * length(x), size = 2, signed = FALSE, endian = "little"), 4)
}

integer64_as_double <- function(x) {
  words <- integer64_words(x)
  high <- words[3, ] + 2^16 * (words[4, ] - 2^16 * (words[4, ] >= 2^15))
  low <- words[1, ] + 2^16 * words[2, ]
  structure(replace(high * 2^32 + low, high == -2^31 & low == 0, NA), dim = dim(x), dimnames = dimnames(x))
}

# The same column, with values that mean what they say to code that ignores its class.
readable <- function(x) {
  if (inherits(x, "integer64")) return(integer64_as_double(x))
  if (inherits(x, "POSIXlt")) return(as.POSIXct(x))
  if (!is.object(x) || !is.atomic(x) || is.factor(x)) return(x)
  absent <- is.na(x) # a class may call a code missing, as SPSS's 99
  `attributes<-`(replace(unclass(x), absent, NA), attributes(x))
}

# Where a formula is evaluated: `names` are looked up in `data` and then in `home`, and made readable.
scope_of <- function(names, data, home) {
  source <- if (is.environment(data)) data else list2env(as.list(data)[intersect(names, names(data))], parent = home)
  classed <- Filter(is.object, mget(names, source, inherits = TRUE, ifnotfound = list(NULL)))
  list2env(lapply(classed, readable), parent = source)
}

rows_of <- function(x, rows) if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]

# Numbers from 1, so that a fit holds no identifier. Doubles could not tell long ones apart.
cluster_codes <- function(x) {
  absent <- is.na(readable(x))
  keys <- if (inherits(x, "integer64")) do.call(paste, asplit(integer64_words(x), 1)) else unclass(x)
  match(keys, unique(keys[!absent]))
}

is_label <- function(x) is.factor(x) || is.character(x)

is_time <- function(x) inherits(x, c("Date", "POSIXt"))

# Text is ordered by code point, as in Python, so the fit does not depend on the locale.
levels_of <- function(x) if (is.factor(x)) levels(x) else sort(unique(as_utf8(x)), method = "radix")

check_seen <- function(x, unseen, known, name) {
  if (any(unseen)) {
    refuse(
      "Column ", quoted(name), " has levels that the fit has not seen: ", quoted(unique(x[unseen])),
      ". The known levels are ", quoted(known), "."
    )
  }
}

# The position of each label among the `known` ones.
label_codes <- function(x, known) {
  if (is.factor(x)) match(as_utf8(levels(x)), as_utf8(known))[x] else match(as_utf8(x), as_utf8(known))
}

as_numbers <- function(x, name) {
  # read.csv leaves the booleans that pandas wrote as text.
  if (is.character(x) && all(x %in% c("True", "False", NA))) x <- as.logical(x)
  if (!(is.numeric(x) || is.logical(x) || all(is.na(x))) || NCOL(x) != 1) {
    refuse("Column ", quoted(name), " must hold numbers, but it holds ", quoted(x[!is.na(x)][1]), ".")
  }
  as.double(unclass(x))
}

# Every column leaves for Python as doubles, because both bridges corrupt integer and logical NA.
flatten_column <- function(x) {
  x <- readable(x)
  if (is_label(x)) {
    known <- if (is.factor(x)) levels(x) else unique(x)
    known <- known[!is.na(known)]
    list(if (is.factor(x)) "factor" else "character", as.double(match(x, known)), as_utf8(known))
  } else if (is_time(x)) {
    list("time", as.double(as.POSIXct(x)), character())
  } else {
    list(typeof(x), as.double(unclass(x)), character())
  }
}
