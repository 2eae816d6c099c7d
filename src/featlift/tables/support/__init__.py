"""Algorithm 1 of "Support Feature Machines: Support Vectors are not enough" (Maszczyk and Duch)."""
