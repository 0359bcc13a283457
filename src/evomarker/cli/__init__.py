"""The command line: flags in, tables and short errors out."""
