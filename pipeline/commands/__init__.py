"""The commands of the CLI. Each imports heavy libraries only when it runs."""
