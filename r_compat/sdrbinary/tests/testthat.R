library(testthat)
library(sdrbinary)

test_check("sdrbinary")
