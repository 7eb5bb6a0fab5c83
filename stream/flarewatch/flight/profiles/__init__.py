"""Aircraft profiles: the rules and the inspection limits of each type, as data.

profiles = load_profiles([Path("ours.toml")], aircraft="B738")
profiles.for_type("B738").rules_at("EGLC")["long_landing"].levels
"""

from flarewatch.flight.profiles.loading import load_profiles
from flarewatch.flight.profiles.schema import InspectionLimits, Profile, Profiles, Rule

__all__ = ["InspectionLimits", "Profile", "Profiles", "Rule", "load_profiles"]
