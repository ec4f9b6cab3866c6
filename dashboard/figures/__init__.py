"""The figures that only the dashboard shows, described like those of `pipeline.figures`."""
