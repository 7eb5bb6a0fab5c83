"""Seeded recorder and link faults, put into flights whose right results are known."""
