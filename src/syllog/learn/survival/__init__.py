"""Time to an event: proportional hazards, with right censoring and ties."""
