"""An aircraft's recent take-offs, landings, flight events and reviews, and their alerts."""
