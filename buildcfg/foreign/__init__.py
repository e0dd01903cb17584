"""Other projects' libraries: cataloguing their sources, and trimming their own builds."""
