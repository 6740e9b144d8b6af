"""The ways out of a Result: text, Parquet, Arrow, NumPy and the terminal."""
