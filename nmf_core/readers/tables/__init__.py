"""Finding the tables in text or a sheet, and how each holds its spectra."""
