"""The Parquet lake: schemas, storage, publishing and DuckDB views."""
