"""Unit conversions. The flight dynamics work in feet, pounds and radians."""

GRAVITY_FPS2 = 32.174
FPS_PER_KT = 1.68781
M_PER_FT = 0.3048
LB_PER_KG = 2.20462
SEA_LEVEL_DENSITY_SLUG_FT3 = 0.0023769
