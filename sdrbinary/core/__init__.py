"""What every step shares: the prepared sample, linear algebra, threads, limits and conditions."""
