"""Edge, node and feature tables: as text, workbooks, Parquet or data frames."""
