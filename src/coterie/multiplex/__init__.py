"""One partition for several layers: MOEA-CPI."""
