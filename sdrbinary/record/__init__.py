"""The one versioned record of a fit. A JSON file and an R object are two spellings of it."""
