BY_LOOP: int
BY_PANELS: int
