"""What each document says: a sheet for one person, the report for a board, and the tables for a paper."""
