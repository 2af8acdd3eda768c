"""Tables as people save them. These modules import pandas, so the rest imports them late."""
