"""The fuel ledger: one `flight_fuel` for each flight, chained by tail."""
