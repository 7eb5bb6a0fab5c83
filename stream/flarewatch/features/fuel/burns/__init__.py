"""Each flight's fuel burn, fuel gap and climb records, built from its tracks' fuel summaries."""
