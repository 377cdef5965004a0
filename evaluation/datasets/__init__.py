"""Games as Parquet files, with a row for each decision."""
