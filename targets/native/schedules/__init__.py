"""How a kernel becomes vector code: one short schedule for each kind of loop nest."""
