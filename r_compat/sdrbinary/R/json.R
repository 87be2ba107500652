# The record's spelling in JSON, as sdrbinary/record/json_file.py describes it.

not_finite <- c("NaN" = NA, "Infinity" = Inf, "-Infinity" = -Inf)

# Each operation of a recipe is an object in a list, and the recipe lies a few levels down.
most_nesting <- 2 * 100 + 10

json_strings <- function(text) paste(jsonlite::toJSON(as_utf8(text)))

# Seventeen digits give back every double.
json_numbers <- function(values) {
  text <- sprintf("%.17g", as.double(values))
  text[!is.finite(values)] <- paste0("\"", names(not_finite)[match(replace(values, is.na(values), NA)[!is.finite(values)], not_finite)], "\"")
  paste(text, collapse = ",")
}

json_of <- function(value, between = ",") {
  if (is.null(value)) return("null")
  if (is.list(value)) {
    parts <- vapply(value, json_of, "")
    if (is.null(names(value))) return(paste0("[", paste(parts, collapse = between), "]"))
    return(paste0("{", paste0("\"", names(value), "\":", parts, collapse = between), "}"))
  }
  alone <- length(value) == 1 && is.null(dim(value))
  if (is.character(value)) {
    text <- json_strings(value)
    return(if (alone) substr(text, 2, nchar(text) - 1) else paste0("{\"strings\":", text, "}"))
  }
  if (alone && is.logical(value) && !is.na(value)) return(tolower(value))
  if (alone && is.finite(value)) return(json_numbers(value))
  shape <- if (!alone) dim(value) %||% length(value)
  paste0("{\"shape\":[", json_numbers(as.double(shape)), "],\"values\":[", json_numbers(value), "]}")
}

json_array <- function(shape, values) {
  shape <- unlist(shape)
  if (!is.list(values) || any(lengths(values) != 1) || length(shape) && !is.numeric(shape) || length(values) != prod(shape)) {
    stop("an array does not have as many values as its shape says")
  }
  is_text <- vapply(values, is.character, NA)
  if (!all(unlist(values[is_text]) %in% names(not_finite))) stop("an array must hold numbers")
  values[is_text] <- not_finite[unlist(values[is_text])]
  values <- as.double(unlist(values))
  if (length(shape) > 1) dim(values) <- shape
  values
}

from_json <- function(value) {
  if (is.integer(value)) return(as.double(value))
  if (!is.list(value)) return(value)
  if (identical(names(value), "strings")) return(as_utf8(unlist(value$strings)))
  if (setequal(names(value), c("shape", "values"))) json_array(value$shape, value$values) else lapply(value, from_json)
}

# The nesting is measured first, since the parser would run out of stack.
read_json <- function(path) {
  bytes <- readBin(path, "raw", file.size(path))
  if (identical(utils::head(bytes, 3), as.raw(c(0xef, 0xbb, 0xbf)))) bytes <- bytes[-(1:3)]
  if (any(bytes == 0) || !validUTF8(text <- as_utf8(rawToChar(bytes))) || !grepl("^\\s*\\{", substr(text, 1, 256))) {
    stop("it is not a JSON object in UTF-8. For an .rds file, use readRDS")
  }
  bare <- charToRaw(gsub("\"[^\"]*\"", "", gsub("\\\\.", "", text, useBytes = TRUE), useBytes = TRUE))
  depth <- cumsum((bare == charToRaw("[") | bare == charToRaw("{")) - (bare == charToRaw("]") | bare == charToRaw("}")))
  if (max(depth) > most_nesting) stop("it is nested too deep, as no fit's recipe is")
  if (!jsonlite::validate(text)) stop("it is cut short, or is not valid JSON")
  from_json(jsonlite::parse_json(text))
}

# The file takes the place of an older one, and its permissions, only once it is whole.
write_json <- function(fields, path) {
  bytes <- charToRaw(paste0(json_of(fields, ",\n"), "\n"))
  target <- normalizePath(path, mustWork = FALSE)
  draft <- tempfile(".", dirname(target), ".part")
  on.exit(unlink(draft))
  outcome <- tryCatch({
    file.create(draft)
    if (file.exists(target)) Sys.chmod(draft, file.mode(target), use_umask = FALSE)
    writeBin(bytes, draft)
    if (file.size(draft) != length(bytes)) stop("the disk did not take all of it")
    file.rename(draft, target)
  }, error = identity, warning = identity)
  if (!isTRUE(outcome)) refuse("Cannot write ", quoted(path), ": ", conditionMessage(outcome))
}
